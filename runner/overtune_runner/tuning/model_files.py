"""The names of a tuned model's files, which `tune` checks before it loads scikit-learn."""

MODEL_FILE, REPORT_FILE = "model.skops", "report.json"
