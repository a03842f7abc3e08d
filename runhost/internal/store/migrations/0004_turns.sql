-- +goose Up
CREATE TABLE conversations (
    id        text COLLATE "C" PRIMARY KEY,
    run_id    uuid NOT NULL,
    agent     text NOT NULL,
    continues boolean NOT NULL,
    began_at  timestamptz NOT NULL,
    last_seq  bigint NOT NULL DEFAULT 0,
    log_bytes bigint NOT NULL DEFAULT 0, -- of what people read
    bytes     bigint NOT NULL DEFAULT 0, -- of that and the harness's state
    cut       boolean NOT NULL DEFAULT false,
    swept     boolean NOT NULL DEFAULT false
);
CREATE INDEX conversations_by_run ON conversations (run_id);
CREATE INDEX conversations_by_age ON conversations (began_at) WHERE NOT swept;

CREATE TABLE entries (
    conversation text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    at           timestamptz NOT NULL,
    turn         text NOT NULL,
    kind         text NOT NULL, -- empty for an entry that is not shown
    call         text NOT NULL, -- names the MCP call that it makes, and the lease that stored it
    text         bytea NOT NULL,
    state        bytea NOT NULL,
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE turns (
    id       text COLLATE "C" PRIMARY KEY,
    run_id   uuid NOT NULL,
    agent    text NOT NULL,
    model    text NOT NULL,
    trace    text NOT NULL,
    began_at timestamptz NOT NULL,
    input    bigint NOT NULL DEFAULT 0,
    output   bigint NOT NULL DEFAULT 0,
    cached   bigint NOT NULL DEFAULT 0
);
CREATE INDEX turns_by_run ON turns (run_id, began_at);

-- What Agents are to hear: a pick's answer goes to a conversation, and steering to a slot.
CREATE TABLE messages (
    run_id    uuid NOT NULL,
    id        text COLLATE "C" NOT NULL, -- sorts in the order that they were written
    at        timestamptz NOT NULL,
    kind      text NOT NULL,
    recipient text NOT NULL,
    heard     boolean NOT NULL DEFAULT false,
    body      bytea NOT NULL,
    PRIMARY KEY (run_id, id)
);
CREATE INDEX messages_held ON messages (run_id, id) WHERE NOT heard;
CREATE INDEX messages_steering ON messages (run_id, id) WHERE kind = 'steering';
