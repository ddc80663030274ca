package chat

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chatkeep/chatkeep/internal/rawjson"
)

// Limits on what a session and its messages may hold, in bytes.
const (
	MaxIDBytes       = 256 // an id, a role, a client
	MaxLabelBytes    = 1 << 10
	MaxTitleBytes    = 8 << 10
	MaxPromptBytes   = 1 << 20
	MaxMetadataBytes = 512 << 10
	MaxMessageBytes  = 20 << 20
)

// Day is in seconds.
const Day = 24 * 60 * 60

// maxTime is in the year 5138. A later time was meant in milliseconds.
const maxTime = 1e11

// routeWords are the paths under /api/sessions that are not a session.
var routeWords = []string{"empty", "search", "stats", "recoverable", "prune", "bulk-delete", "import", "export"}

// CheckSessionID says why id cannot be a session's, or returns nil.
func CheckSessionID(id string) error {
	if slices.Contains(routeWords, id) {
		return ErrInvalid.With("%q names a route, so it cannot be a session's id; choose another", id)
	}
	return CheckID("a session's id", id)
}

// CheckMessageID says why id cannot be a message's, or returns nil.
func CheckMessageID(id string) error { return CheckID("a message's id", id) }

// CleanSession checks the fields that a caller sets, and puts the tags and the metadata in their stored form.
func CleanSession(s *Session) error {
	tags, badTag := CleanTags(s.Tags)
	for _, err := range []error{
		badTag,
		CheckLabel("folder", s.Folder, MaxLabelBytes),
		CheckSessionID(s.ID),
		CheckLabel("source", s.Source, MaxLabelBytes),
		CheckLabel("model", s.Model, MaxLabelBytes),
		CheckLabel("session_key", s.SessionKey, MaxLabelBytes),
		CheckLabel("end_reason", s.EndReason, MaxLabelBytes),
		CheckLabel("parent_session_id", s.ParentSessionID, MaxIDBytes),
		CheckSize("title", len(s.Title), MaxTitleBytes),
		CheckSize("system_prompt", len(s.SystemPrompt), MaxPromptBytes),
		CheckSize("metadata", len(s.Metadata), MaxMetadataBytes),
		checkTime("started_at", s.StartedAt),
		checkTime("ended_at", s.EndedAt),
		checkTime("deleted_at", s.DeletedAt),
	} {
		if err != nil {
			return err
		}
	}
	s.Tags = tags
	metadata := rawjson.Trim(rawjson.View(s.Metadata))
	if metadata == "" || metadata == "null" {
		s.Metadata = nil
		return nil
	}
	if err := rawjson.Validate(metadata); err != nil {
		return ErrInvalid.With("metadata: %v", err)
	}
	if kind := rawjson.Kind(metadata); kind != rawjson.Object {
		return ErrInvalid.With("metadata must be an object, not %s", kind)
	}
	s.Metadata = []byte(rawjson.OneLine(metadata))
	return nil
}

// CheckID says why a text cannot be an id, or returns nil. name is what the error calls it.
func CheckID(name, id string) error {
	if id == "" || id == "." || id == ".." { // a URL cannot carry these
		return ErrInvalid.With("%s cannot be %q", name, id)
	}
	return CheckLabel(name, id, MaxIDBytes)
}

// CheckLabel says why a text cannot be a short label, or returns nil.
func CheckLabel(name, text string, limit int) error {
	if len(text) > limit {
		return ErrInvalid.With("%s has %d bytes, and the limit is %d", name, len(text), limit)
	}
	if !isPrintableASCII(text) && (!utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl)) {
		return ErrInvalid.With("%s %q holds a control character or broken Unicode", name, text)
	}
	return nil
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// CheckSize fails if a size in bytes is over its limit.
func CheckSize(name string, size, limit int) error {
	if size > limit {
		return ErrTooLarge.With("%s has %d bytes, and the limit is %d", name, size, limit)
	}
	return nil
}

func checkTime(name string, seconds float64) error {
	if seconds >= 0 && seconds < maxTime {
		return nil
	}
	return ErrInvalid.With("%s is %g, which is not a time in Unix seconds; divide milliseconds by 1000", name, seconds)
}
