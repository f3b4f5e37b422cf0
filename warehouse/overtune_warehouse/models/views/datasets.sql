-- Each study's datasets.
SELECT DISTINCT study, dataset, openml_id, task, n_rows, n_features, n_classes FROM groups
