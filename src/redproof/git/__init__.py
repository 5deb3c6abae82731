"""Drive the real `git`: its commands, trees and patches."""
