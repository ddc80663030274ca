// Package transcript holds the rules for changing a session's messages. It cannot reach a database.
//
// A session's messages form a tree, and the path from a root to the head is the live transcript. A
// compaction is an [Overlay] on that path. [Env.Open] reads the tree through a [Reader] into an [Edit].
// One operation, such as [Edit.Amend] or [Edit.Rewind], rearranges it in memory and returns a [ChangeSet],
// which the store writes. An Edit is then spent. [Env.OpenToEdit] gives the same result, and reads only
// the part of a long session that the operation needs.
//
// Three words are easy to confuse. A revision is one of the bodies that a row has had. A version of a
// message is another row that stands for it, as an edit makes. A session's Version changes whenever its
// live transcript does.
package transcript
