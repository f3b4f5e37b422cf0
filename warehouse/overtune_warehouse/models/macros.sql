-- Null where a diverged loss is too large to square, which DuckDB would report as an error.
CREATE OR REPLACE MACRO standard_error(x) AS
    CASE WHEN max(abs(x)) < 1e150 THEN stddev_samp(CASE WHEN abs(x) < 1e150 THEN x END) / sqrt(count(x)) END;

-- Half the width of a 95% Student's t interval for a mean of n values. Null for fewer than two.
CREATE OR REPLACE MACRO margin(standard_error, n) AS standard_error * t_975()[least(greatest(n, 1), 1001)];

CREATE OR REPLACE MACRO mean_margin(x) AS margin(standard_error(x), count(x));

-- The standard error of a mean of independent estimates, from theirs. Null if one of them has none.
CREATE OR REPLACE MACRO pooled_error(se) AS CASE WHEN count(se) = count(*) THEN sqrt(sum(se * se)) / count(*) END;

-- The mean of a sorted list without its lowest and highest tenth.
CREATE OR REPLACE MACRO trimmed(sorted) AS list_avg(sorted[len(sorted) // 10 + 1 : len(sorted) - len(sorted) // 10]);
