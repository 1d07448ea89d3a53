-- One row per token. position and head count from 1 in the text.
-- corpdb puts a column for each of the corpus's token attributes in place of the marker.
create or replace view token_view as
with tokens as (
    -- Unlike unnest, a cross join lets the planner see how many rows there are. Places past the
    -- end of a run have a null type, and drop out of the join below.
    select text_id, start + place as position, type_ids[place] as type_id, heads[place] as head
    from corpdb_tokens
    cross join range(1, 33) as places (place)
)
select
    ids.text,
    tokens.position,
    types.word,
    forms.feature as lower,
    /* attributes */
    forms.baseline = 'words' as is_word,
    tokens.position + nullif(tokens.head, 0) as head
from tokens
inner join corpdb_types as types on tokens.type_id = types.type_id
inner join corpdb_features as forms on types.feature_id = forms.feature_id
inner join corpdb_texts as ids on tokens.text_id = ids.text_id;
