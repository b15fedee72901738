"""Karpenter's real AWS controller on the harness, for scripts/test-beside and scripts/bench-head-to-head."""
