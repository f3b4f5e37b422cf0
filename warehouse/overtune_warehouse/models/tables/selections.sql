-- What each selection rule chose in each run, from `overtune analyze`. The rule `incumbent` has a row for
-- every trial that became the incumbent, and `fits` is what the run had spent by then.
SELECT run_id, rule, iteration, members, fits, val_loss, test_loss, refit_test_loss, cpu_seconds
FROM internal.analysed SEMI JOIN runs USING (run_id)
WHERE rule IS NOT NULL
-- A run may have been analysed with labels and with scores. The scores sort last.
QUALIFY row_number() OVER (PARTITION BY run_id, rule, if(rule = 'incumbent', iteration, 0) ORDER BY file DESC) = 1
