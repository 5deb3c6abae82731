"""From a failed CI job, or its log, to the request that diagnoses it here."""
