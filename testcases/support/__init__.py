"""The test harness: build programs, run them with and without exitsan, and read the reports."""
