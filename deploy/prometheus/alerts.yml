# docs/runbook.md has an entry under each alert's name.
groups:
  - name: listing-tagger-stream
    rules:
      - alert: TaggerAbsent
        expr: absent(listing_tagger_listings_total)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No worker reports metrics.}

      - alert: TaggerTargetDown
        expr: up{job=~".*listing-tagger.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A worker or the retrainer cannot be scraped.}

      - alert: TaggerStalled
        expr: listing_tagger_stalled_seconds > 120
        labels: {severity: critical}
        annotations: {summary: A worker has made no progress for two minutes.}

      - alert: TaggerCannotReachKafka
        expr: listing_tagger_disconnected_workers > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A worker reaches no broker.}

      - alert: TaggerFallingBehind
        expr: |
          sum by (job) (listing_tagger_lag_records) > 10000
          and sum by (job) (deriv(listing_tagger_lag_records[5m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: The backlog is large and is not shrinking.}

      - alert: TaggerSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(listing_tagger_latency_seconds_bucket[5m]))) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: More than 1% of listings wait over 5 seconds for their tags.}

      - alert: TaggerDeadLetters
        expr: |
          sum by (job) (rate(listing_tagger_dead_letters_total[5m]))
          / sum by (job) (rate(listing_tagger_batch_records_sum[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations: {summary: More than 1% of records cannot be used.}

      - alert: TaggerAborting
        expr: increase(listing_tagger_aborted_transactions_total[5m]) > 5
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Transactions keep being rolled back.}

      - alert: TaggerWorkersDying
        expr: increase(listing_tagger_worker_exits_total[15m]) > 2
        labels: {severity: warning}
        annotations: {summary: Worker processes keep ending.}

      # A reset mostly comes before a process's first scrape, where increase() cannot see it.
      - alert: TaggerMissedListings
        expr: |
          increase(listing_tagger_offset_resets_total[1h]) > 0
          or (listing_tagger_offset_resets_total > 0 unless listing_tagger_offset_resets_total offset 1h)
        labels: {severity: critical}
        annotations: {summary: Listings aged out of the topic before they were tagged.}

  - name: listing-tagger-model
    rules:
      - alert: TaggerCannotLoadVersion
        expr: increase(listing_tagger_model_load_failures_total[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: A worker cannot load the live version and serves the one before.}

      - alert: TaggerModelOld
        expr: time() - min by (job) (listing_tagger_model_trained_timestamp_seconds) > 30 * 86400
        labels: {severity: info}
        annotations: {summary: The version being served is over 30 days old.}

      - alert: TaggerDrift
        expr: max by (job, signal) (listing_tagger_drift_detected) == 1
        labels: {severity: info}
        annotations: {summary: The latest listings are unlike the training data.}

      - alert: TaggerLastingDrift
        expr: max by (job, signal) (listing_tagger_drift_detected) == 1
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Listings have been unlike the training data for 30 minutes.}

      - alert: TaggerEstimatedAccuracyLow
        expr: |
          avg by (job) (avg_over_time(listing_tagger_estimated_accuracy_ratio[10m]))
          < min by (job) (listing_tagger_reference_accuracy_ratio) - 0.05
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Estimated accuracy is over 5 points below that in training.}

      # With 200 labels, chance alone moves the measure by up to 7 points.
      - alert: TaggerAuditAccuracyLow
        expr: |
          listing_tagger_audit_accuracy_ratio < scalar(min(listing_tagger_reference_accuracy_ratio)) - 0.1
          and listing_tagger_audit_labels >= 200
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Audited accuracy is over 10 points below that in training.}

      # The top of the interval, so that a few unlucky labels do not fire it.
      - alert: TaggerAuditPrecisionLow
        expr: listing_tagger_audit_precision_high_ratio < listing_tagger_precision_target_ratio
        labels: {severity: critical}
        annotations: {summary: Audits show that listings needing no review miss the precision target.}

      # Against the past week, since a bad version's own held-out rate would look normal.
      - alert: TaggerReviewRateHigh
        expr: |
          1 - sum by (job) (rate(listing_tagger_reviews_total[30m]))
            / sum by (job) (rate(listing_tagger_listings_total[30m]))
          < 0.75 * (
            1 - sum by (job) (rate(listing_tagger_reviews_total[7d] offset 30m))
              / sum by (job) (rate(listing_tagger_listings_total[7d] offset 30m))
          )
          and sum by (job) (increase(listing_tagger_listings_total[30m])) >= 200
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The share of listings that need no review has fallen by over a quarter.}

      # A retrainer that was killed counts its failure before its first scrape, unseen by increase().
      - alert: TaggerRetrainingFailed
        expr: |
          increase(listing_tagger_retrainings_total{outcome="failed"}[1h]) > 0
          or ignoring (outcome) listing_tagger_retraining_failures > 0
        labels: {severity: warning}
        annotations: {summary: A retraining ended in an error.}

      - alert: TaggerLabelsSetAside
        expr: listing_tagger_set_aside_labels > 0
        labels: {severity: info}
        annotations: {summary: The gate refused a candidate and set its labels aside.}
