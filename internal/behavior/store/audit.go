package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/ethogram/ethogram/internal/behavior"
	"github.com/ethogram/ethogram/internal/fault"
	"github.com/ethogram/ethogram/internal/jsjson"
	"github.com/ethogram/ethogram/internal/redact"
)

var firstPrevHash = strings.Repeat("0", 2*sha256.Size)

// An Event is one entry of the audit log.
type Event struct {
	ID          string `json:"id"`
	Project     string `json:"project"`
	EntityID    string `json:"entity_id"`
	EntityType  string `json:"entity_type"`
	Action      string `json:"action"`
	Timestamp   string `json:"timestamp"`
	DetailsJSON string `json:"details_json"`
	PrevHash    string `json:"prev_hash"`
	Hash        string `json:"hash"`
}

// NewEvent returns an event dated now. details alternates keys and values;
// a nil or empty value is left out, and so are the credentials in a URL.
func NewEvent(entityType, action, entityID string, details ...any) Event {
	set := jsjson.NewObject(details...)
	for key, value := range set.All() {
		if value == nil || value == "" {
			set.Delete(key)
		} else if text, isText := value.(string); isText {
			set.Set(key, redact.URLs(text))
		}
	}
	return Event{EntityType: entityType, Action: action, EntityID: entityID, Timestamp: now(), DetailsJSON: encode(set)}
}

// Concealing returns the event with secrets hidden in its "reason" and "error" details. The other details are ids and names.
func (e Event) Concealing(secrets *redact.Set) Event {
	parsed, _ := jsjson.Parse([]byte(e.DetailsJSON)) // NewEvent wrote it
	details := parsed.(*jsjson.Object)
	for _, key := range []string{"reason", "error"} {
		if text := jsjson.Field[string](details, key); secrets.Holds(text) {
			details.Set(key, secrets.Text(text))
			e.DetailsJSON = encode(details)
		}
	}
	return e
}

// StandingFor returns the event with a "count" detail. The event then represents count similar events, of which it is
// the last.
func (e Event) StandingFor(count int) Event {
	parsed, _ := jsjson.Parse([]byte(e.DetailsJSON)) // NewEvent wrote it
	details := parsed.(*jsjson.Object)
	details.Set("count", count)
	e.DetailsJSON = encode(details)
	return e
}

func (e Event) digest() [sha256.Size]byte {
	return sha256.Sum256([]byte(strings.Join(
		[]string{e.PrevHash, e.ID, e.Project, e.EntityID, e.EntityType, e.Action, e.Timestamp, e.DetailsJSON}, "|")))
}

// Log appends events to the chain.
func (t *Tx) Log(events ...Event) error {
	for _, e := range events {
		head, _, err := first(t.ctx, t.Reader, column[string], `SELECT hash FROM events WHERE project = ? ORDER BY rowid DESC LIMIT 1`, t.slug)
		if err != nil {
			return err
		}
		e.ID, e.Project, e.PrevHash = NewID(), t.slug, cmp.Or(head, firstPrevHash)
		sum := e.digest()
		if err := t.exec(`INSERT INTO events (id, project, entity_id, entity_type, action, prev_hash, hash, details_json, timestamp)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			e.ID, e.Project, e.EntityID, e.EntityType, e.Action, e.PrevHash, hex.EncodeToString(sum[:]), e.DetailsJSON, e.Timestamp); err != nil {
			return err
		}
	}
	return nil
}

const eventColumns = `id, project, entity_id, entity_type, action, timestamp, coalesce(details_json, '{}'), prev_hash, hash`

func (e *Event) fields() []any {
	return []any{&e.ID, &e.Project, &e.EntityID, &e.EntityType, &e.Action, &e.Timestamp, &e.DetailsJSON, &e.PrevHash, &e.Hash}
}

// Events returns the newest events, newest first.
func (r Reader) Events(ctx context.Context, limit int) ([]Event, error) {
	return list(ctx, r, (*Event).fields, `SELECT `+eventColumns+` FROM events ORDER BY rowid DESC LIMIT ?`, limit)
}

// An Audit is the verdict on the log. Hashes are lower-case hex, and proofs are
// those of RFC 6962 over leaves that are each event's 32 hash bytes.
type Audit struct {
	Valid            bool   `json:"valid"`
	TotalEvents      int64  `json:"total_events"`
	PrunedEvents     int64  `json:"pruned_events,omitempty"` // how many of TotalEvents were deleted, leaving only hashes
	CorruptedEventID string `json:"corrupted_event_id,omitempty"`
	Error            string `json:"error,omitempty"`
	MerkleRoot       string `json:"merkle_root"`
	// Checkpoint is SIZE:ROOT. A user can keep it and pass it to a later audit, to prove that the log was only appended to.
	Checkpoint  string       `json:"checkpoint"`
	Consistency *Consistency `json:"consistency,omitempty"`
	Inclusion   *Inclusion   `json:"inclusion,omitempty"`
	Events      []Event      `json:"events,omitempty"`
}

// Consistency tells whether the log extends an earlier checkpoint.
type Consistency struct {
	Checkpoint string   `json:"checkpoint"`
	Consistent bool     `json:"consistent"`
	Proof      []string `json:"proof"`
}

// An Inclusion proves that an event is under the Merkle root.
type Inclusion struct {
	Event    Event    `json:"event"`
	Index    int64    `json:"index"`
	LeafHash string   `json:"leaf_hash"`
	Proof    []string `json:"proof"`
}

// An AuditQuery asks for more than the verdict. Every field is optional.
type AuditQuery struct {
	Checkpoint string
	EventID    string
	Events     int // how many of the newest events to list
}

// Audit checks every link and hash of the log, and gives the proofs asked for.
func (r Reader) Audit(ctx context.Context, q AuditQuery) (audit Audit, err error) {
	err = r.together(ctx, func(r Reader) error {
		audit, err = r.audit(ctx, q)
		return err
	})
	return audit, err
}

func (r Reader) audit(ctx context.Context, q AuditQuery) (Audit, error) {
	earlier, err := parseCheckpoint(q.Checkpoint)
	if err != nil {
		return Audit{}, err
	}
	tree := &merkle{hashes: map[int64]tlog.Hash{}, marked: []int64{earlier.size - 1}}
	audit, err := r.walkLog(ctx, tree, q.EventID, func(map[string]string) {})
	if err != nil {
		return Audit{}, err
	}
	if audit.MerkleRoot, err = tree.root(tree.size); err != nil {
		return Audit{}, err
	}
	audit.TotalEvents, audit.Checkpoint = tree.size, checkpoint{tree.size, audit.MerkleRoot}.String()
	if q.Checkpoint != "" {
		if err := audit.compare(tree, earlier); err != nil {
			return Audit{}, err
		}
	}
	if q.EventID != "" {
		if audit.Inclusion == nil {
			return Audit{}, fault.New(CodeNotFound, "the audit log has no event %q", q.EventID).
				WithRemedy("List the newest events, with their ids, by giving audit a limit: `ethogram behavior audit --limit 20`.")
		}
		proof, err := tlog.ProveRecord(audit.TotalEvents, audit.Inclusion.Index, tree)
		if err != nil {
			return Audit{}, err
		}
		audit.Inclusion.Proof = hexes(proof)
	}
	if q.Events > 0 {
		audit.Events, err = r.Events(ctx, q.Events)
	}
	return audit, err
}

// walkLog verifies the hash chain and adds each event to tree. It recomputes every hash, and trusts stored hashes
// only for pruned events. After each event it calls passed with the latest hash of each project's chain.
func (r Reader) walkLog(ctx context.Context, tree *merkle, wanted string, passed func(heads map[string]string)) (Audit, error) {
	base, err := r.stump(ctx)
	if err != nil {
		return Audit{}, err
	}
	audit := Audit{Valid: true}
	if !tree.resume(base.Size, base.Hashes) {
		audit.fail("", "the record of the last pruning was edited")
	}
	audit.PrunedEvents = tree.size
	// behavior-mcp keeps a separate chain for each spelling of the project's name.
	heads := map[string]string{}
	maps.Copy(heads, base.Heads)
	err = each(ctx, r, (*Event).fields, func(e Event) error {
		head, ok := heads[e.Project]
		if !ok {
			head = firstPrevHash
		}
		sum := e.digest()
		if e.PrevHash != head {
			audit.fail(e.ID, "the event does not follow the one before it: an event was removed, added or moved")
		} else if e.Hash != hex.EncodeToString(sum[:]) {
			audit.fail(e.ID, "the event does not match its hash: it was edited")
		}
		heads[e.Project] = e.Hash
		if wanted != "" && e.ID == wanted {
			audit.Inclusion = &Inclusion{Event: e, Index: tree.size, LeafHash: hexOf(tlog.RecordHash(sum[:]))}
			tree.marked = append(tree.marked, tree.size)
		}
		defer passed(heads)
		return tree.add(sum[:])
	}, `SELECT `+eventColumns+` FROM events ORDER BY rowid`)
	return audit, err
}

// fail keeps the first fault found.
func (a *Audit) fail(eventID, cause string) {
	if a.Valid {
		a.Valid, a.CorruptedEventID, a.Error = false, eventID, cause
	}
}

type checkpoint struct {
	size int64
	root string
}

func (c checkpoint) String() string { return fmt.Sprintf("%d:%s", c.size, c.root) }

func parseCheckpoint(text string) (checkpoint, error) {
	sizeText, root, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	size, badSize := strconv.ParseInt(sizeText, 10, 64)
	rootBytes, badRoot := hex.DecodeString(root)
	if text != "" && (badSize != nil || size < 0 || badRoot != nil || len(rootBytes) != tlog.HashSize) {
		return checkpoint{}, fault.New(behavior.CodeValidation, "the checkpoint %q is not SIZE:ROOT, with a root of 64 hex digits", text).
			WithRemedy("Send the checkpoint of an earlier audit as it was given.")
	}
	return checkpoint{size, root}, nil
}

func (a *Audit) compare(tree *merkle, earlier checkpoint) error {
	a.Consistency = &Consistency{Checkpoint: earlier.String(), Proof: []string{}}
	if earlier.size > tree.size {
		a.fail("", fmt.Sprintf("the log was cut: the checkpoint covers %d events and %d are left", earlier.size, tree.size))
		return nil
	}
	if 0 < earlier.size && earlier.size < a.PrunedEvents {
		a.fail("", fmt.Sprintf("the log was pruned past the checkpoint, which covers %d of the %d events that are gone",
			earlier.size, a.PrunedEvents))
		return nil
	}
	switch root, err := tree.root(earlier.size); {
	case err != nil:
		return err
	case root != earlier.root:
		a.fail("", fmt.Sprintf("the log was rewritten: its first %d events are not those of the checkpoint", earlier.size))
	case earlier.size == 0:
		a.Consistency.Consistent = true
	default:
		proof, err := tlog.ProveTree(tree.size, earlier.size, tree)
		a.Consistency.Consistent, a.Consistency.Proof = true, hexes(proof)
		return err
	}
	return nil
}
