"""The webhook server. A delivery only says when to look: the forge's API says what happened."""
