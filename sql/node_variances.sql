-- One row per feature and node: the sums of node_sums, which takes the same tables, and the
-- variances between texts. A text without hits adds a term that depends on its size alone, so all
-- such texts are had by subtracting those with hits from the node's sums. A text that is more than
-- half of its node would swamp those sums, so its term is added by itself.
create or replace macro node_variances(feature_table, unit_table, cell_table) as table
with unit_sizes as not materialized (
    select baseline, node, size::double as size, sum(size) over (partition by baseline, node) as total
    from query_table(unit_table)
),

nodes as not materialized (
    select
        baseline,
        node,
        count(*) filter (2 * size <= total) as minor_texts,
        fsum((size / (total - size)) ** 2) filter (2 * size <= total) as minor_weights,
        max((size / nullif(total - size, 0)) ** 2) as major_weight
    from unit_sizes
    group by baseline, node
),

-- A union and not a join, so that any filter on feature reaches the counts.
parts as not materialized (
    from node_sums(feature_table, unit_table, cell_table)
    union all by name
    select counted.feature, nodes.node, nodes.minor_texts, nodes.minor_weights, nodes.major_weight
    from query_table(feature_table) as counted
    inner join nodes on counted.baseline = nodes.baseline
    union all by name
    select feature, node, hits::double as f, size::double as n from query_table(cell_table)
),

residuals as not materialized (
    select
        *,
        max(size) over own as total,
        f / n - max(mean_rate) over own as gap,
        -- Cross-multiplied, so that a text at exactly the node's rate gives exactly 0.
        (f * max(size) over own - n * max(hits) over own) / max(size) over own as residual
    from parts
    window own as (partition by feature, node)
),

found as not materialized (
    select
        feature,
        node,
        max(texts) as texts,
        max(texts_with) as texts_with,
        max(hits) as hits,
        max(size) as size,
        max(mean_rate) as mean_rate,
        max(major_weight) as major_weight,
        sum(n) as size_with,
        max(minor_texts) - count(*) filter (2 * n <= total) as minor_without,
        max(minor_weights) - coalesce(fsum((n / (total - n)) ** 2) filter (2 * n <= total), 0) as minor,
        fsum(residual * residual / n) as weighted,
        fsum(gap * gap) as unweighted,
        fsum((residual / nullif(total - n, 0)) ** 2) as shifts
    from residuals
    group by feature, node
),

squares as not materialized (
    select
        * replace (
            weighted + (hits / size) ** 2 * (size - size_with) as weighted,
            unweighted + mean_rate ** 2 * (texts - texts_with) as unweighted,
            shifts + (hits / size) ** 2 * (
                case when minor_without > 0 then minor else 0 end
                + case when texts - texts_with > minor_without then major_weight else 0 end
            ) as shifts
        )
    from found
)

select
    feature,
    node,
    texts,
    texts_with,
    hits,
    size,
    mean_rate,
    -- Wallis's equations 7 and 4, and the delete-one-text jackknife.
    coalesce(weighted, 0) / size * texts / nullif(texts - 1, 0) as weighted_variance,
    coalesce(unweighted, 0) / nullif(texts - 1, 0) as unweighted_variance,
    coalesce(shifts, 0) * nullif(texts - 1, 0) / texts as jackknife_variance
from squares;
