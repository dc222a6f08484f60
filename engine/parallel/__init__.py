"""Scan, sort and reorder: plain functions for either device, and plans for the GPU's hot paths."""

from treadle.parallel.functions import argsort, reorder, scan, sort, sum
from treadle.parallel.reorder_plan import ReorderPlan
from treadle.parallel.scan_plan import ScanPlan
from treadle.parallel.sort_plan import SortPlan

__all__ = ["ReorderPlan", "ScanPlan", "SortPlan", "argsort", "reorder", "scan", "sort", "sum"]
