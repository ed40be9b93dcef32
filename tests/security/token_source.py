"""Makes the unsigned tokens that Apache Kafka's default OAUTHBEARER validator takes."""

import base64
import json
import time


def token(user, seconds=600):
    expiry = time.time() + seconds
    parts = ({"alg": "none"}, {"sub": user, "exp": expiry})
    encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts)
    return "".join(f"{part.rstrip('=')}." for part in encoded), expiry


def brief_token(user):
    return token(user, seconds=5)
