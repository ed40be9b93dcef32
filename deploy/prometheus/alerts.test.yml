# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: no worker is left
    interval: 1m
    input_series:
      - {series: 'listing_tagger_listings_total', values: '0+5x10 stale'}
    alert_rule_test:
      - {eval_time: 14m, alertname: TaggerAbsent, exp_alerts: []}
      - eval_time: 17m
        alertname: TaggerAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No worker reports metrics.}

  - name: a target stays down, and another only blinks
    interval: 1m
    input_series:
      - {series: 'up{job="listing-tagger"}', values: '1x10 0x10'}
      - {series: 'up{job="listing-tagger-retrainer"}', values: '1x14 0 0 1x5'}
      - {series: 'up{job="other"}', values: '0x20'}
    alert_rule_test:
      - {eval_time: 14m, alertname: TaggerTargetDown, exp_alerts: []}
      - eval_time: 16m
        alertname: TaggerTargetDown
        exp_alerts:
          - exp_labels: {severity: warning, job: listing-tagger}
            exp_annotations: {summary: A worker or the retrainer cannot be scraped.}

  - name: a worker stalls
    interval: 1m
    input_series:
      - {series: 'listing_tagger_stalled_seconds', values: '0 60 0 60 120 180'}
    alert_rule_test:
      - {eval_time: 4m, alertname: TaggerStalled, exp_alerts: []}
      - eval_time: 5m
        alertname: TaggerStalled
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A worker has made no progress for two minutes.}

  - name: Kafka goes away for a moment, then for good
    interval: 1m
    input_series:
      - {series: 'listing_tagger_disconnected_workers', values: '0 1 0 1x5'}
    alert_rule_test:
      - {eval_time: 4m, alertname: TaggerCannotReachKafka, exp_alerts: []}
      - eval_time: 5m
        alertname: TaggerCannotReachKafka
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: A worker reaches no broker.}

  - name: one backlog grows, one drains and one is small
    interval: 1m
    input_series:
      - {series: 'listing_tagger_lag_records{job="a"}', values: '20000+1000x20'}
      - {series: 'listing_tagger_lag_records{job="b"}', values: '900000-1000x20'}
      - {series: 'listing_tagger_lag_records{job="c"}', values: '100+10x20'}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaggerFallingBehind, exp_alerts: []}
      - eval_time: 12m
        alertname: TaggerFallingBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: The backlog is large and is not shrinking.}

  - name: 2% of listings are slow, against 0.5%
    interval: 1m
    input_series:
      - {series: 'listing_tagger_latency_seconds_bucket{job="a",le="5.0"}', values: '0+980x20'}
      - {series: 'listing_tagger_latency_seconds_bucket{job="a",le="15.0"}', values: '0+1000x20'}
      - {series: 'listing_tagger_latency_seconds_bucket{job="a",le="+Inf"}', values: '0+1000x20'}
      - {series: 'listing_tagger_latency_seconds_bucket{job="b",le="5.0"}', values: '0+995x20'}
      - {series: 'listing_tagger_latency_seconds_bucket{job="b",le="15.0"}', values: '0+1000x20'}
      - {series: 'listing_tagger_latency_seconds_bucket{job="b",le="+Inf"}', values: '0+1000x20'}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaggerSlow, exp_alerts: []}
      - eval_time: 12m
        alertname: TaggerSlow
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: More than 1% of listings wait over 5 seconds for their tags.}

  - name: 2% of records are dead letters, against 0.5%
    interval: 1m
    input_series:
      - {series: 'listing_tagger_dead_letters_total{job="a",reason="malformed"}', values: '0+20x20'}
      - {series: 'listing_tagger_dead_letters_total{job="b",reason="malformed"}', values: '0+5x20'}
      - {series: 'listing_tagger_batch_records_sum{job="a"}', values: '0+1000x20'}
      - {series: 'listing_tagger_batch_records_sum{job="b"}', values: '0+1000x20'}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaggerDeadLetters, exp_alerts: []}
      - eval_time: 12m
        alertname: TaggerDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: More than 1% of records cannot be used.}

  - name: aborts go on, against one burst
    interval: 1m
    input_series:
      - {series: 'listing_tagger_aborted_transactions_total{job="a"}', values: '0+3x20'}
      - {series: 'listing_tagger_aborted_transactions_total{job="b"}', values: '0 0 20x18'}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaggerAborting, exp_alerts: []}
      - eval_time: 15m
        alertname: TaggerAborting
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: Transactions keep being rolled back.}

  - name: a worker dies once, then again and again
    interval: 1m
    input_series:
      - {series: 'listing_tagger_worker_exits_total', values: '0x15 1x5 2 3 4'}
    alert_rule_test:
      - {eval_time: 20m, alertname: TaggerWorkersDying, exp_alerts: []}
      - eval_time: 24m
        alertname: TaggerWorkersDying
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Worker processes keep ending.}

  - name: offsets reset before the first scrape, later, and never
    interval: 1m
    input_series:
      - {series: 'listing_tagger_offset_resets_total{job="a"}', values: '1x130'}
      - {series: 'listing_tagger_offset_resets_total{job="b"}', values: '0x100 1x30'}
      - {series: 'listing_tagger_offset_resets_total{job="c"}', values: '0x130'}
    alert_rule_test:
      - {eval_time: 90m, alertname: TaggerMissedListings, exp_alerts: []}
      - eval_time: 5m
        alertname: TaggerMissedListings
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations: {summary: Listings aged out of the topic before they were tagged.}
      - eval_time: 105m
        alertname: TaggerMissedListings
        exp_alerts:
          - exp_labels: {severity: critical, job: b}
            exp_annotations: {summary: Listings aged out of the topic before they were tagged.}

  - name: loading fails once, then every minute
    interval: 1m
    input_series:
      - {series: 'listing_tagger_model_load_failures_total', values: '0 0 1x10 2+1x10'}
    alert_rule_test:
      - {eval_time: 8m, alertname: TaggerCannotLoadVersion, exp_alerts: []}
      - eval_time: 20m
        alertname: TaggerCannotLoadVersion
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A worker cannot load the live version and serves the one before.}

  - name: a version turns 30 days old
    interval: 1m
    input_series:
      - {series: 'listing_tagger_model_trained_timestamp_seconds{job="a"}', values: '-2591700x10'}
    alert_rule_test:
      - {eval_time: 4m, alertname: TaggerModelOld, exp_alerts: []}
      - eval_time: 6m
        alertname: TaggerModelOld
        exp_alerts:
          - exp_labels: {severity: info, job: a}
            exp_annotations: {summary: The version being served is over 30 days old.}

  - name: one signal drifts for a moment, and another for good
    interval: 1m
    input_series:
      - {series: 'listing_tagger_drift_detected{job="a",signal="title_length"}', values: '0 0 1 0x50'}
      - {series: 'listing_tagger_drift_detected{job="a",signal="category_mix"}', values: '0x9 1x40'}
    alert_rule_test:
      - {eval_time: 1m, alertname: TaggerDrift, exp_alerts: []}
      - eval_time: 2m
        alertname: TaggerDrift
        exp_alerts:
          - exp_labels: {severity: info, job: a, signal: title_length}
            exp_annotations: {summary: The latest listings are unlike the training data.}
      - {eval_time: 39m, alertname: TaggerLastingDrift, exp_alerts: []}
      - eval_time: 40m
        alertname: TaggerLastingDrift
        exp_alerts:
          - exp_labels: {severity: warning, job: a, signal: category_mix}
            exp_annotations: {summary: Listings have been unlike the training data for 30 minutes.}

  - name: estimated accuracy is 10 points down, against 3
    interval: 1m
    input_series:
      - {series: 'listing_tagger_estimated_accuracy_ratio{job="a"}', values: '0.7x40'}
      - {series: 'listing_tagger_estimated_accuracy_ratio{job="b"}', values: '0.77x40'}
      - {series: 'listing_tagger_reference_accuracy_ratio{job="a"}', values: '0.8x40'}
      - {series: 'listing_tagger_reference_accuracy_ratio{job="b"}', values: '0.8x40'}
    alert_rule_test:
      - {eval_time: 29m, alertname: TaggerEstimatedAccuracyLow, exp_alerts: []}
      - eval_time: 31m
        alertname: TaggerEstimatedAccuracyLow
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: Estimated accuracy is over 5 points below that in training.}

  - name: audits are bad, bad but few, and good
    interval: 1m
    input_series:
      - {series: 'listing_tagger_reference_accuracy_ratio', values: '0.8x15'}
      - {series: 'listing_tagger_audit_accuracy_ratio{job="a"}', values: '0.6x15'}
      - {series: 'listing_tagger_audit_labels{job="a"}', values: '500x15'}
      - {series: 'listing_tagger_audit_accuracy_ratio{job="b"}', values: '0.6x15'}
      - {series: 'listing_tagger_audit_labels{job="b"}', values: '20x15'}
      - {series: 'listing_tagger_audit_accuracy_ratio{job="c"}', values: '0.75x15'}
      - {series: 'listing_tagger_audit_labels{job="c"}', values: '500x15'}
    alert_rule_test:
      - {eval_time: 9m, alertname: TaggerAuditAccuracyLow, exp_alerts: []}
      - eval_time: 11m
        alertname: TaggerAuditAccuracyLow
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: Audited accuracy is over 10 points below that in training.}

  - name: retrainings succeed, then one fails
    interval: 1m
    input_series:
      - {series: 'listing_tagger_retrainings_total{outcome="promoted"}', values: '0+1x10'}
      - {series: 'listing_tagger_retrainings_total{outcome="failed"}', values: '0x5 1x5'}
    alert_rule_test:
      - {eval_time: 5m, alertname: TaggerRetrainingFailed, exp_alerts: []}
      - eval_time: 7m
        alertname: TaggerRetrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning, outcome: failed}
            exp_annotations: {summary: A retraining ended in an error.}

  - name: a retrainer comes back from a kill with its failure already counted
    interval: 1m
    input_series:
      - {series: 'listing_tagger_retrainings_total{outcome="failed"}', values: '1x5'}
      - {series: 'listing_tagger_retraining_failures', values: '1x3 0'}
    alert_rule_test:
      - eval_time: 2m
        alertname: TaggerRetrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A retraining ended in an error.}
      - {eval_time: 5m, alertname: TaggerRetrainingFailed, exp_alerts: []}

  - name: audits come to show a low precision, until a new version starts afresh
    interval: 1m
    input_series:
      - {series: 'listing_tagger_audit_precision_high_ratio{job="a"}', values: '1 0.97 0.93 1'}
      - {series: 'listing_tagger_precision_target_ratio{job="a"}', values: '0.95x3'}
      - {series: 'listing_tagger_audit_precision_high_ratio{job="b"}', values: '0.93x3'}
      - {series: 'listing_tagger_precision_target_ratio{job="b"}', values: '0.9x3'}
    alert_rule_test:
      - {eval_time: 1m, alertname: TaggerAuditPrecisionLow, exp_alerts: []}
      - eval_time: 2m
        alertname: TaggerAuditPrecisionLow
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations: {summary: Audits show that listings needing no review miss the precision target.}
      - {eval_time: 3m, alertname: TaggerAuditPrecisionLow, exp_alerts: []}

  - name: reviews jump in one shop, were always many in another, and jump among few in a third
    interval: 1m
    input_series:
      - {series: 'listing_tagger_listings_total{job="a"}', values: '0+100x200'}
      - {series: 'listing_tagger_reviews_total{job="a"}', values: '0+40x120 4897+97x79'}
      - {series: 'listing_tagger_listings_total{job="b"}', values: '0+100x200'}
      - {series: 'listing_tagger_reviews_total{job="b"}', values: '0+90x200'}
      - {series: 'listing_tagger_listings_total{job="c"}', values: '0+2x200'}
      - {series: 'listing_tagger_reviews_total{job="c"}', values: '0+1x120 122+2x79'}
    alert_rule_test:
      - {eval_time: 120m, alertname: TaggerReviewRateHigh, exp_alerts: []}
      - eval_time: 150m
        alertname: TaggerReviewRateHigh
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations: {summary: The share of listings that need no review has fallen by over a quarter.}

  - name: the gate sets labels aside
    interval: 1m
    input_series:
      - {series: 'listing_tagger_set_aside_labels', values: '0 0 40'}
    alert_rule_test:
      - {eval_time: 1m, alertname: TaggerLabelsSetAside, exp_alerts: []}
      - eval_time: 2m
        alertname: TaggerLabelsSetAside
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: The gate refused a candidate and set its labels aside.}
