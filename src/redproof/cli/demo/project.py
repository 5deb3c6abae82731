"""The demo's repository: a shop's cart, its tests, and a reviewer that is only a script."""

CART = '''\
"""Prices are in cents."""

FREE_SHIPPING_FROM = 5000
SHIPPING = 499


def shipping(subtotal):
    if subtotal >= FREE_SHIPPING_FROM:
        return 0
    return SHIPPING


def total(prices):
    subtotal = sum(prices)
    return subtotal + shipping(subtotal)
'''

TESTS = """\
import unittest

from cart import total


class CartTest(unittest.TestCase):
    def test_small_orders_pay_shipping(self):
        self.assertEqual(total([1000, 250]), 1749)

    def test_fifty_dollars_ship_free(self):
        self.assertEqual(total([3000, 2000]), 5000)
"""

REVIEWER = '''\
"""Stands in for a model or a person: it passes small diffs that leave the tests alone."""

import json
import sys

lines = json.load(sys.stdin)["diff"].splitlines()
findings = []
if any(line.startswith("+++ b/test_") for line in lines):
    findings.append("It edits a test.")
if sum(line.startswith(("+", "-")) for line in lines) > 10:
    findings.append("It is too large to pass unread.")
print(json.dumps({"verdict": "FAIL" if findings else "PASS", "findings": findings}))
'''

SETTINGS = """\
[review]
command = "{python} review.py"

[verify]
cooldown_minutes = 0
"""

# Each is the text to find in cart.py, and what takes its place.
OFF_BY_ONE = (">= FREE_SHIPPING_FROM", "> FREE_SHIPPING_FROM")
RAISED_THRESHOLD = ("FREE_SHIPPING_FROM = 5000", "FREE_SHIPPING_FROM = 5500")
NEW_FUNCTION = ("def shipping(", "def count(prices):\n    return len(prices)\n\n\ndef shipping(")
