-- Each study's arms. An arm is all of a group's settings but its dataset, with a rule that picks the winner.
SELECT study, arm, optimizer, resampling, space, budget, metric, rule, position FROM internal.arms
