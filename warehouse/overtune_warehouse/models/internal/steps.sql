-- Each trial that became its run's incumbent, with what the run had spent by then.
SELECT t.run_id, cost::DOUBLE AS cost, t.val_loss, t.test_loss, overtuning, refit_overtuning,
       coalesce(t.refit_test_loss, s.refit_test_loss) AS refit_test_loss
FROM (FROM trials WHERE iteration = incumbent) t
LEFT JOIN (FROM selections WHERE rule = 'incumbent') s USING (run_id, iteration)
