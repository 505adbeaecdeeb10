"""Judging results: metrics, reports, figures and studies with people."""
