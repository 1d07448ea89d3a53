-- One row per feature name. A saved feature hides a word of the same name.
create or replace view features as
select feature_id, feature, attribute, baseline, query
from corpdb_features
where attribute = 'saved'
    or feature not in (select saved.feature from corpdb_features as saved where saved.attribute = 'saved');
