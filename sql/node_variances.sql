-- One row per feature and node: the sums of node_sums, which takes the same tables, and the
-- variances between texts. A text without hits adds a term that depends on its size alone, so all
-- such texts are had by subtracting those with hits from the node's sums. A text that is more than
-- half of its node would swamp those sums, so its term is added by itself.
create or replace macro node_variances(feature_table, unit_table, cell_table) as table
with sums as not materialized (
    from node_sums(feature_table, unit_table, cell_table)
),

unit_sizes as not materialized (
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

residuals as not materialized (
    select
        cells.feature,
        cells.node,
        cells.size,
        cells.hits / cells.size - sums.mean_rate as gap,
        -- Cross-multiplied, so that a text at exactly the node's rate gives exactly 0.
        (cells.hits::double * sums.size - sums.hits::double * cells.size) / sums.size as residual,
        residual / nullif(sums.size - cells.size, 0) as shift,
        case when 2 * cells.size <= sums.size then cells.size / (sums.size - cells.size) end as weight
    from query_table(cell_table) as cells
    inner join sums on cells.feature = sums.feature and cells.node = sums.node
),

found as not materialized (
    select
        feature,
        node,
        sum(size) as size,
        count(weight) as minor_texts,
        coalesce(fsum(weight * weight), 0) as minor_weights,
        fsum(residual * residual / size) as weighted,
        fsum(gap * gap) as unweighted,
        fsum(shift * shift) as shifts
    from residuals
    group by feature, node
),

squares as not materialized (
    select
        sums.feature,
        sums.node,
        sums.texts,
        sums.texts_with,
        sums.hits,
        sums.size,
        sums.mean_rate,
        found.weighted + (sums.hits / sums.size) ** 2 * (sums.size - found.size) as weighted,
        found.unweighted + sums.mean_rate ** 2 * (sums.texts - sums.texts_with) as unweighted,
        found.shifts + (sums.hits / sums.size) ** 2 * (
            case when nodes.minor_texts > found.minor_texts
                then nodes.minor_weights - found.minor_weights else 0
            end
            + case when sums.texts - nodes.minor_texts > sums.texts_with - found.minor_texts
                then nodes.major_weight else 0
            end
        ) as shifts
    from sums
    inner join nodes on sums.baseline = nodes.baseline and sums.node = nodes.node
    left join found on sums.feature = found.feature and sums.node = found.node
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
