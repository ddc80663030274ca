package api

import (
	"slices"
	"strings"

	"github.com/chatkeep/chatkeep/store"
)

// Route is one entry of the route table.
type Route struct {
	Method string
	// Path has its variable parts in braces.
	Path   string
	Params []Param

	run func(*call) (Response, error)
	// again, if set, makes the reply to a repeat from its receipt.
	again func(st *store.Store, receipt string) (Response, error)
	// rawBody says that the body is a file and not parameters.
	rawBody bool
	// keyless says that the route is safe to repeat as it is, and keeps no receipt, or sees to its own.
	keyless bool
	// undoable says that the route moves sessions to the trash, and that its reply has a token to restore them.
	undoable bool
	segments []string
}

func route(pattern string, run func(*call) (Response, error), params ...[]Param) Route {
	method, path, _ := strings.Cut(pattern, " ")
	return Route{Method: method, Path: path, Params: slices.Concat(params...), run: run, segments: strings.Split(path, "/")}
}

// of declares parameters of one type.
func of(t Type, names ...string) []Param {
	params := make([]Param, len(names))
	for i, name := range names {
		params[i] = Param{name, t}
	}
	return params
}

func takingFile(r Route) Route {
	r.rawBody = true
	return keyless(r)
}

func repeatedBy(again func(*store.Store, string) (Response, error), r Route) Route {
	r.again = again
	return r
}

func undoable(r Route) Route {
	r.undoable = true
	return r
}

func keyless(r Route) Route {
	r.keyless = true
	return r
}

var (
	paged    = []Param{{"limit", Int}, {"cursor", String}}
	scoped   = []Param{{"token", String}, {"ids", Strings}}
	guarded  = []Param{{"expected_version", String}}
	emptying = []Param{{"expected_version", String}, {"confirm_empty_truncate", Bool}}
	filtered = slices.Concat(of(String, "session_id", "role", "source", "model", "archived", "tag", "folder", "state"), of(Number, "after", "before"))
	messages = []Param{{"messages", Objects}}
)

// Routes is the route table. The first match counts, so fixed paths come before variable ones.
var Routes = []Route{
	route("POST /api/sessions/{id}/messages", appendMessages, messages, guarded, of(String, "parent_id")),
	takingFile(route("POST /api/appends", appendMany)),
	route("GET /api/sessions/{id}/messages", readMessages, paged, of(String, "include", "files", "since"), of(Strings, "ids"), of(Bool, "outline", "parts")),
	route("GET /api/sessions/{id}/context", modelContext, of(Int, "max_tokens"), of(String, "format", "through")),
	keyless(route("POST /api/parts", readParts, of(Object, "message"))),
	route("PUT /api/sessions/{id}/messages", replaceMessages, messages, emptying),
	route("PATCH /api/sessions/{id}/messages", amendMessages, messages, emptying, of(String, "after"), of(Objects, "seen")),
	route("POST /api/sessions/{id}/rewind", rewind, emptying, of(String, "message_id"), of(Int, "ordinal")),
	route("POST /api/sessions/{id}/compact", compact, messages, emptying, of(String, "through")),
	route("POST /api/sessions/{id}/restore", restore, guarded, of(String, "message_id")),
	route("PUT /api/sessions/{id}/messages/{mid}", revise, guarded, of(Object, "message"), of(Int, "expected_revision")),
	route("DELETE /api/sessions/{id}/messages/{mid}", removeMessage, guarded),
	route("GET /api/sessions/{id}/messages/{mid}/revisions", revisions),
	route("POST /api/sessions/{id}/messages/{mid}/redact", redact, guarded, of(Bool, "confirm", "dry_run"), of(String, "token")),
	route("PATCH /api/sessions/{id}/drafts/{mid}", patchDraft, guarded,
		of(String, "parent_id", "seen_head_id", "client"), of(Int, "seq"), of(Objects, "ops")),
	route("POST /api/sessions/{id}/drafts/{mid}/seal", sealDraft, guarded, of(Object, "message")),

	route("GET /api/sessions/search", search, paged, of(String, "q", "sort"), filtered),
	route("GET /api/recall", recall, of(String, "q"), of(Int, "limit", "max_tokens"), filtered),
	keyless(route("POST /api/reindex", reindex)),
	route("GET /api/export", exportAll, of(String, "format", "include", "cursor"), of(Strings, "ids"), of(Bool, "paged")),
	keyless(route("POST /api/export", exportAll, of(String, "format", "include", "cursor"), of(Strings, "ids"), of(Bool, "paged"))),
	route("GET /api/sessions/{id}/export", exportOne, of(String, "format", "include")),

	route("GET /api/sessions/empty", previewEmpty),
	route("GET /api/sessions/empty/count", previewEmpty),
	undoable(route("DELETE /api/sessions/empty", sweepEmpty, scoped)),
	undoable(route("POST /api/sessions/bulk-delete", bulkDelete, of(Strings, "ids"))),
	repeatedBy(prunedAgain, undoable(route("POST /api/sessions/prune", prune, scoped, of(Number, "older_than_days"),
		of(String, "source", "end_reason", "tag", "folder", "model_like", "title_like"),
		of(Int, "min_messages", "max_messages"), of(Bool, "include_archived", "include_open", "dry_run")))),
	route("POST /api/maintenance", maintain, of(Bool, "dry_run"),
		of(Number, "reap_after_seconds", "ghost_after_hours", "never_active_after_days", "trash_after_days")),
	route("GET /api/trash", listTrash, paged),
	keyless(route("DELETE /api/trash", emptyTrash, scoped)),
	route("POST /api/trash/restore", restoreSessions, scoped),
	route("POST /api/trash/{id}/restore", restoreSession),
	route("DELETE /api/trash/{id}", purge),
	route("GET /api/audit", audit, paged, of(String, "session_id")),
	route("GET /api/check", check),
	route("GET /api/openapi.json", describe),
	route("GET /api/changes", changes, of(Int, "since")),
	takingFile(route("POST /api/sync", serveSync)),
	route("GET /api/sync", syncState),
	keyless(route("POST /api/sync/request", syncRequest, of(String, "url", "key", "move_from"), of(Bool, "consent", "greet", "plaintext"))),
	takingFile(route("POST /api/sync/ahead", syncAhead)),
	takingFile(route("POST /api/sync/reply", syncReply)),
	route("GET /api/sync/plan", syncPlan, of(String, "state"), of(Objects, "events"), of(Number, "elapsed_ms", "retry_after_ms"), of(Bool, "can_refresh")),
	route("GET /api/store", getStore),
	keyless(route("POST /api/store", restartStore)),
	keyless(route("DELETE /api/store", closeStore, of(Bool, "confirm"))),

	route("GET /api/sessions", listSessions, paged, of(Int, "offset"),
		of(String, "archived", "source", "model", "tag", "folder", "parent_session_id")),
	route("POST /api/sessions", createSession, of(Object, "metadata"), of(Number, "started_at"), of(Strings, "tags"),
		of(String, "id", "title", "source", "model", "system_prompt", "session_key", "parent_session_id", "folder")),
	route("GET /api/sessions/stats", stats),
	route("GET /api/sessions/recoverable", recoverable, of(String, "session_key")),
	route("GET /api/sessions/{id}", getSession),
	route("GET /api/sessions/{id}/usage", usage, of(Bool, "children")),
	route("GET /api/tags", listLabels),
	route("GET /api/counts", countBy, of(String, "by", "archived", "source", "model", "tag", "folder")),
	route("GET /api/files", readFile, of(String, "link")),
	route("PATCH /api/sessions/{id}", updateSession, of(Strings, "add_tags", "remove_tags"),
		of(String, "title", "model", "system_prompt", "folder"), of(Bool, "archived", "pinned"), of(Object, "metadata")),
	undoable(route("DELETE /api/sessions/{id}", deleteSession, of(Bool, "if_empty"))),
	route("POST /api/sessions/{id}/end", endSession, of(String, "reason")),
	route("POST /api/sessions/{id}/reopen", reopenSession, of(String, "reason")),
	route("POST /api/sessions/{id}/fork", fork, of(String, "message_id", "id", "title"), of(Bool, "mark_title", "live_only")),
	route("POST /api/sessions/{id}/attach", attach, of(String, "client")),
	route("GET /api/clients", listClients),
	route("POST /api/clients/{client}/detach", detach),

	takingFile(route("POST /api/import", importFile, of(Bool, "restore_deleted", "rollback", "dry_run"))),
}

// Needs returns the scopes that a token must have for the route. With none, any one scope will do.
// They are not in [Routes] itself, so that the browser's first module can leave them out.
func (r *Route) Needs() store.Permission {
	switch r.Method + " " + r.Path {
	case "GET /api/store", "GET /api/openapi.json", "POST /api/sync": // a sync checks each thing that it carries
		return 0
	case "POST /api/export", "POST /api/parts":
		return store.MayRead
	case "POST /api/sessions/prune":
		return store.MayRead | store.MayWrite
	case "DELETE /api/trash", "DELETE /api/trash/{id}", "POST /api/sessions/{id}/messages/{mid}/redact", "DELETE /api/store":
		return store.MayErase
	case "POST /api/maintenance", "POST /api/sync/request", "POST /api/sync/ahead", "POST /api/sync/reply":
		return store.MayAll
	}
	if r.Method == "GET" {
		return store.MayRead
	}
	return store.MayWrite
}
