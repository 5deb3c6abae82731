"""What a fix leaves behind: its class, the class's rule, and the rule's enforcement."""
