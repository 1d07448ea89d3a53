-- The tables behind the views. Format version 1.

-- One row per setting: format_version, revision (new at every write), kind, language.
create table corpdb_info (key varchar not null, value varchar);

-- One row per level of the genre hierarchy, from depth 1 down.
create table corpdb_levels (depth integer not null, name varchar not null);

-- One row per saved result, with the parameters that made it as JSON.
create table corpdb_results (name varchar not null, parameters varchar not null);

-- One row per text: its id, then a column for each item of metadata.
create table texts (text varchar);

-- One row per text, with its length.
create table corpdb_texts (text_id integer not null, text varchar not null, tokens bigint not null);

-- One row per thing that is counted in every text. The attribute is 'lower' for a
-- lower-cased form, 'stored' for imported counts and 'saved' for a query's counts.
create table corpdb_features (
    feature_id integer not null,
    attribute varchar not null,
    feature varchar not null,
    baseline varchar not null,
    query varchar
);

-- One row per feature and text where the feature occurs.
create table corpdb_counts (
    feature_id integer not null, text_id integer not null, hits bigint not null
);

-- One row per baseline and text.
create table corpdb_sizes (
    baseline varchar not null, text_id integer not null, size bigint not null
);

-- One row per token attribute other than the word; slot is its place in an annotation.
create table corpdb_attributes (slot integer not null, name varchar not null);

-- One row per distinct combination of a word and its annotation.
create table corpdb_types (
    type_id integer not null,
    feature_id integer not null,
    word varchar not null,
    annotation varchar[]
);

-- One row per run of up to 32 of a text's tokens, in order; a row for each token takes three
-- times as long to write. start counts from 0 in the text. heads holds the distance from each
-- token to its syntactic head, or 0, and is null in a corpus that has none.
create table corpdb_tokens (
    text_id integer not null, start integer not null, type_ids integer[] not null, heads integer[]
);

-- One row per span, such as a sentence. start counts from 0 in its text.
create table corpdb_spans (
    element varchar not null,
    text_id integer not null,
    start integer not null,
    length integer not null
);

-- One row per span and attribute.
create table corpdb_span_values (
    element varchar not null,
    attribute varchar not null,
    text_id integer not null,
    start integer not null,
    length integer not null,
    value varchar not null
);

-- One row per kind of span (attribute is null) and per attribute of it, with its SQL type.
create table corpdb_span_names (element varchar not null, attribute varchar, type varchar);
