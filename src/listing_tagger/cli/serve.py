from functools import partial
from typing import Annotated

from cyclopts import Parameter, validators

from listing_tagger.cli.options import RulesFile, TitleRulesFile
from listing_tagger.errors import needs_extra
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.web.settings import ServerSettings

_LOOPBACK = ServerSettings()
_NO_METRICS = MetricsSettings()


def serve(
    *,
    models: str | None = None,
    workers: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    explain: Annotated[bool, Parameter(negative=())] = False,
    title_rules: TitleRulesFile = None,
    rules: RulesFile = None,
    server: Annotated[ServerSettings, Parameter(name="*", group="Listening")] = _LOOPBACK,
    metrics: Annotated[MetricsSettings, Parameter(name="*", group="Monitoring")] = _NO_METRICS,
) -> None:
    """Tag listings over HTTP, as sellers type them.

    Prints its address, where a page lets you try a title. SIGTERM or Ctrl-C answers the requests
    in hand and exits. Example:

    ```
    listing-tagger serve --models models --port 8080
    ```

    Parameters
    ----------
    models
        The model store: a folder or a URL. Without one, only title advice is given.
    workers
        Processes to answer with. Each needs a core.
    explain
        Answer POST /v1/explain, which shows callers some of the training rows.
    """
    from listing_tagger.streams.worker.supervisor import stop_on_signals

    with stop_on_signals() as stop:
        with needs_extra("serve", "serve"):
            from listing_tagger.web.api.service import ApiService

        service = ApiService(models, server, workers, title_rules, explain, metrics, rules)
        service.run(stop, partial(print, flush=True))
