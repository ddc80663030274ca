// Package api is chatkeep's one route table: a request goes in and a response comes out.
// It does not import net/http, so that the WebAssembly module stays small. Authentication,
// CORS and the limit on a request's size belong to the host.
package api

import (
	"io"

	"github.com/chatkeep/chatkeep/store"
)

// MaxRequestBytes is the largest body that a host accepts over a network.
const MaxRequestBytes = 25 << 20

// StatusProgress marks a response that only reports progress; [Response.Rest] leads to the real one.
const StatusProgress = 102

// Request is one call.
type Request struct {
	Method string
	// Target is the escaped path and query, such as "/api/sessions?limit=5".
	Target         string
	IdempotencyKey string
	// Account names whom the host took the caller to be, so that a sync can tell accounts apart.
	Account string
	// Limits has the scopes that the caller's token lacks, and its quota.
	Limits store.Limits
	// Audit, if set, says that the caller is an operator, and what the audit log is to call this request.
	Audit store.Action
	// Body is lent to [Handler.Handle], and to [Response.Rest] until that is closed.
	Body []byte
	// File replaces Body for an import, so that a local file of any size can be read in pieces.
	File *io.SectionReader
	// WAL is the write-ahead log of a File that is a SQLite database, if it has one.
	WAL *io.SectionReader
}

// Response is a reply, or one step of a long one. No transaction is open between steps,
// so a host may serve other calls there.
//
// An import, or emptying a large trash, gives steps with [StatusProgress] and a JSON body, then the real response.
// An export gives steps with status 200 whose bodies join up; a later step with another
// status means that the stream has failed, and the host must abort it.
type Response struct {
	Status      int
	ContentType string
	Body        []byte
	// Rest is nil on the last step.
	Rest Steps
}

// Steps is the remainder of a long response.
type Steps interface {
	// Next does a bounded piece of work. The last step releases everything.
	Next() Response
	// Close abandons the work. It is safe to repeat.
	Close()
}
