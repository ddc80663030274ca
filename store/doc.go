// Package store keeps an AI chat's sessions and transcripts, and never loses one.
//
// # Guarantees
//
//   - Rewriting never deletes. A rewind, replace or compaction only changes which messages are live.
//   - Rows decide what is empty. A session is empty when it has no message of any state.
//   - A preview and its sweep share one selector, and the preview's token limits the sweep to what was shown.
//   - Every removal goes to the trash and the audit log. Only a purge deletes messages, and only a
//     redaction erases one in place.
//   - A call that returned nil is durable. One that returned an error changed nothing.
//   - A deletion covers only the messages that the deleter had seen.
//
// # Vocabulary
//
// A [Session] holds a tree of messages and points at one of them, its head. The path from a root
// to the head is the live transcript. [Store.Append] grows it; [Store.Rewind] moves the head back;
// an edit or a regenerated reply is a sibling. [Store.Compact] lays a summary over the start of the
// path. [Store.Restore] makes any message live again. A [Message] has a [State] that says where it
// stands, and a body, which is whatever JSON object the caller gave. [Store.Revise] changes a body
// and keeps the old one.
//
// # Caveats
//
// A [Store] is safe for concurrent use, and runs one call at a time. It starts no goroutine and no
// timer: a long-lived program calls [Store.Tend] when [Store.NextDue] says so. Times are Unix
// seconds with a fraction, and zero stands for none. Errors are of type [*Error] and match the
// sentinels, such as [ErrNotFound], under [errors.Is].
package store
