-- +goose Up
PRAGMA application_id = 1095979865; -- "ASSY"
PRAGMA user_version = 1;

-- The record. Each `facts` column is the JSON of a type in package record.

CREATE TABLE experiments (
    id      TEXT PRIMARY KEY,
    created INTEGER NOT NULL, -- Unix microseconds
    state   TEXT NOT NULL,
    error   TEXT NOT NULL,
    facts   TEXT NOT NULL
) STRICT;
CREATE INDEX experiments_by_time ON experiments (created);
CREATE INDEX experiments_by_state ON experiments (state);

CREATE TABLE runs (
    n          INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    experiment TEXT NOT NULL REFERENCES experiments (id),
    arm        TEXT NOT NULL,
    state      TEXT NOT NULL,
    deleted    INTEGER, -- Unix seconds; until it is purged, the run can be restored
    curation   TEXT NOT NULL,
    facts      TEXT NOT NULL,
    log        TEXT NOT NULL
) STRICT;
CREATE INDEX runs_by_experiment ON runs (experiment);
CREATE INDEX runs_deleted ON runs (deleted) WHERE deleted IS NOT NULL;

CREATE TABLE requests (
    run    INTEGER NOT NULL REFERENCES runs (n) ON DELETE CASCADE,
    seq    INTEGER NOT NULL,
    facts  TEXT NOT NULL,
    chunks BLOB NOT NULL, -- varint pairs: nanoseconds since the chunk before, tokens
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TABLE telemetry (
    n       INTEGER PRIMARY KEY,
    run     INTEGER NOT NULL REFERENCES runs (n) ON DELETE CASCADE,
    samples BLOB NOT NULL -- a deflated JSON array
) STRICT;
CREATE INDEX telemetry_by_run ON telemetry (run);

-- Outlives the runs: deleting a result does not make its prompts unseen.
CREATE TABLE consulted (
    model      TEXT NOT NULL,
    prompt     TEXT NOT NULL,
    experiment TEXT NOT NULL,
    PRIMARY KEY (model, prompt, experiment)
) STRICT, WITHOUT ROWID;

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The cache, rebuilt from the record when the formulas' version changes.

CREATE TABLE summaries (
    run      INTEGER PRIMARY KEY REFERENCES runs (n) ON DELETE CASCADE,
    formulas INTEGER NOT NULL,
    summary  TEXT NOT NULL
) STRICT;
CREATE INDEX summaries_by_formulas ON summaries (formulas);

CREATE TABLE listing (
    run      INTEGER PRIMARY KEY REFERENCES summaries (run) ON DELETE CASCADE,
    started  INTEGER NOT NULL, -- Unix microseconds
    name     TEXT NOT NULL,
    arm      TEXT NOT NULL,
    model    TEXT NOT NULL,
    status   TEXT NOT NULL,
    peers    TEXT NOT NULL, -- equal for runs whose numbers may be ranked together
    decode   REAL,
    ttft     REAL,
    prefill  REAL,
    words    TEXT NOT NULL
) STRICT;
CREATE INDEX listing_by_started ON listing (started);
CREATE INDEX listing_by_name ON listing (name);
CREATE INDEX listing_by_arm ON listing (arm);
CREATE INDEX listing_by_model ON listing (model);
CREATE INDEX listing_by_status ON listing (status);
CREATE INDEX listing_by_decode ON listing (peers, decode);
CREATE INDEX listing_by_ttft ON listing (peers, ttft);
CREATE INDEX listing_by_prefill ON listing (peers, prefill);

CREATE TABLE facets (
    kind    TEXT NOT NULL,
    value   TEXT NOT NULL,
    started INTEGER NOT NULL,
    run     INTEGER NOT NULL REFERENCES summaries (run) ON DELETE CASCADE,
    PRIMARY KEY (kind, value, started, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX facets_by_run ON facets (run);
