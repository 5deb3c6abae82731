"""Pure decisions: breaker, known or novel, blast radius."""
