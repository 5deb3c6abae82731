"""What a project's own CI files say. Nothing here runs anything or asks a forge."""
