-- Each run's incumbent after each of its trials, with its MOE, regret and overtuning.
SELECT
    run_id, iteration, incumbent,
    incumbent_val_loss AS val_loss,
    incumbent_test_loss AS test_loss,
    best_test_loss,
    incumbent_test_loss - incumbent_val_loss AS selected_moe,
    regret, overtuning, relative_overtuning,
    refit_incumbent_test_loss AS refit_test_loss, refit_regret, refit_overtuning, refit_relative_overtuning
FROM trials
