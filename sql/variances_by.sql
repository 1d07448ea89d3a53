-- One row per feature and node of a hierarchy of metadata columns.
-- by_columns is a list, or one string with commas. of_baseline replaces each feature's own
-- baseline: 'tokens', 'sentences', an imported size column, or another feature.
create or replace macro variances_by(by_columns, of_baseline := null) as table
with memberships as materialized (
    from text_nodes(
        case when by_columns::varchar != '' then
            list_transform(
                case when typeof(by_columns) = 'VARCHAR' then string_split(by_columns::varchar, ',')
                    else try_cast(by_columns as varchar[])
                end,
                lambda n: trim(n)
            )
        end
    )
),

named as not materialized (
    select feature_id, feature, coalesce(of_baseline, baseline) as baseline from features
),

sizes as (
    select baseline, text_id, size from corpdb_sizes
    union all
    select features.feature, counts.text_id, counts.hits
    from features
    inner join corpdb_counts as counts on features.feature_id = counts.feature_id
    where features.feature = of_baseline
        and features.feature not in (select baseline from corpdb_sizes)
),

sized as materialized (
    select sizes.baseline, sizes.text_id, memberships.node, sizes.size
    from sizes
    inner join memberships on sizes.text_id = memberships.text_id
    where sizes.size > 0
),

found as not materialized (
    select named.feature, sized.node, sized.size, counts.hits
    from named
    inner join corpdb_counts as counts on named.feature_id = counts.feature_id
    inner join sized on named.baseline = sized.baseline and counts.text_id = sized.text_id
)

select
    feature,
    case when len(node) = 0 then 'all'
        else array_to_string(list_transform(node, lambda v: coalesce(v, '(missing)')), '/')
    end as subcorpus,
    len(node) as depth,
    texts,
    hits,
    size,
    weighted_variance,
    jackknife_variance
from node_variances('named', 'sized', 'found');

create or replace macro sums_by(by_columns, of_baseline := null) as table
select feature, subcorpus, depth, texts, hits, size
from variances_by(by_columns, of_baseline := of_baseline);
