-- One row per feature and node: the sums and variances behind every interval for a rate.
-- The arguments name three tables:
--   feature_table (feature, baseline)
--   unit_table (baseline, node, size): one row per text with size > 0
--   cell_table (feature, node, size, hits): one row per text with hits > 0
-- A text without hits adds a term that depends on its size alone, so all such texts are had by
-- subtracting those with hits from the node's sums. A text that is more than half of its node
-- would swamp those sums, so its term is added by itself.
create or replace macro node_moments(feature_table, unit_table, cell_table) as table
with unit_weights as not materialized (
    select
        baseline,
        node,
        size::double as size,
        sum(size::double) over (partition by baseline, node) as total
    from query_table(unit_table)
),

nodes as materialized (
    select
        baseline,
        node,
        count(*) as texts,
        any_value(total) as total,
        fsum(size * size) as size_squares,
        max(size) as largest,
        count(*) filter (2 * size <= total) as minor_texts,
        fsum((size / (total - size)) ** 2) filter (2 * size <= total) as weights_2,
        fsum((size / (total - size)) ** 4) filter (2 * size <= total) as weights_4
    from unit_weights
    group by baseline, node
),

cells as not materialized (
    select
        cells.feature,
        cells.node,
        cells.size::double as size,
        cells.hits::double as hits,
        nodes.texts,
        nodes.total
    from query_table(cell_table) as cells
    inner join query_table(feature_table) as counted on cells.feature = counted.feature
    inner join nodes on counted.baseline = nodes.baseline and cells.node = nodes.node
),

centres as not materialized (
    select feature, node, sum(hits) as all_hits, fsum(hits / size) / any_value(texts) as mean_rate
    from cells
    group by feature, node
),

residuals as not materialized (
    -- Cross-multiplied, so that a text at exactly the node's rate gives exactly 0.
    select
        cells.feature,
        cells.node,
        size,
        total,
        all_hits,
        mean_rate,
        hits / size - mean_rate as gap,
        (hits * total - all_hits * size) / total as residual,
        residual / nullif(total - size, 0) as shift,
        case when 2 * size <= total then size / (total - size) end as weight
    from cells
    inner join centres on cells.feature = centres.feature and cells.node = centres.node
),

with_hits as not materialized (
    select
        feature,
        node,
        count(*) as texts,
        count(weight) as minor_texts,
        any_value(all_hits) as hits,
        any_value(mean_rate) as mean_rate,
        sum(size) as size,
        fsum(residual * residual / size) as weighted,
        fsum(gap * gap) as unweighted,
        fsum(shift * shift) as s2,
        fsum((shift * shift) * (shift * shift)) as s4,
        fsum(weight * weight) as weights_2,
        fsum((weight * weight) * (weight * weight)) as weights_4
    from residuals
    group by feature, node
),

joined as not materialized (
    select
        counted.feature,
        nodes.node,
        nodes.texts,
        nodes.total,
        nodes.size_squares,
        coalesce(with_hits.hits, 0) as all_hits,
        coalesce(with_hits.mean_rate, 0) as mean_rate,
        coalesce(with_hits.texts, 0) as texts_with,
        all_hits / nodes.total as p,
        case
            when nodes.texts - nodes.minor_texts > with_hits.texts - with_hits.minor_texts
                then nodes.largest / (nodes.total - nodes.largest)
            else 0
        end as major,
        (nodes.minor_texts > with_hits.minor_texts)::integer as any_minor,
        with_hits.weighted + p * p * (nodes.total - with_hits.size) as weighted,
        with_hits.unweighted + with_hits.mean_rate ** 2 * (nodes.texts - texts_with) as unweighted,
        with_hits.s2 + p ** 2 * (
            major ** 2 + any_minor * (nodes.weights_2 - coalesce(with_hits.weights_2, 0))
        ) as s2,
        with_hits.s4 + p ** 4 * (
            major ** 4 + any_minor * (nodes.weights_4 - coalesce(with_hits.weights_4, 0))
        ) as s4
    from query_table(feature_table) as counted
    inner join nodes on counted.baseline = nodes.baseline
    left join with_hits on counted.feature = with_hits.feature and nodes.node = with_hits.node
)

select
    feature,
    node,
    texts,
    texts_with,
    all_hits::bigint as hits,
    total::bigint as size,
    size_squares,
    mean_rate,
    coalesce(s2, 0) as s2,
    coalesce(s4, 0) as s4,
    -- Wallis's equations 7 and 4, and the delete-one-text jackknife.
    coalesce(weighted, 0) / total * texts / nullif(texts - 1, 0) as weighted_variance,
    coalesce(unweighted, 0) / nullif(texts - 1, 0) as unweighted_variance,
    coalesce(s2, 0) * nullif(texts - 1, 0) / texts as jackknife_variance
from joined;
