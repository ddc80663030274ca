package salvage

import "github.com/chatkeep/chatkeep/internal/sqlitefile"

// layouts has the tables that a backup needs, and then three indexes, which know something of the rows that
// their tables have lost. They stand in for a file's schema where that is lost, so they must reach the last
// column that a backup needs. Those without a kind are not in every storage format.
var layouts = []sqlitefile.Layout{
	{Name: "chatkeep", More: true, Columns: `format:i identity:t closed:i closed_by:i restarted:i indexed:i recipe:t erasing:i`},
	{Name: "sessions", More: true, Columns: `key:k id:t title:B source:T model:T session_key:T parent_id:T forked:i
		started_at:r ended_at:R end_reason:T archived:i pinned:i deleted_at:R arrived_at:r detached_at:R head:i
		head_wanted:T head_stamp:i clock:i version:i changed:i head_id:T last_live:i last_active:r live_count:i stored_count:i
		preview_live tool_calls input_tokens output_tokens cost_usd preview expires_at hold trash_unseen tags folder`},
	{Name: "details", More: true, Columns: `session:k title_stamp:i model_stamp:i prompt_stamp:i metadata_stamp:i archived_stamp:i
		pinned_stamp:i end_stamp:i trash_stamp:i trash_reason:T input_tokens:i output_tokens:i cost_usd:r system_prompt:B metadata:B
		folder_stamp key_stamps`},
	{Name: "messages", More: true, Columns: `seq:k session:i id:t parent:i lost_parent:T stamp:i source:i timestamp:r origin_id:T home:T
		compaction:T revision:i revised_stamp:i progress:i removed:i removed_stamp:i redacted:i outlives:i state:i prev:i role:t
		tool_calls:i input_tokens:i output_tokens:i cost_usd:r body:b`},
	{Name: "purging", Columns: `session:k`},
	{Name: "revisions", More: true, Columns: `message:i revision:i stamp:i progress:i body:b`},
	{Name: "chunks", Columns: `hash:b data:b`},
	{Name: "drafts", Columns: `message:k session:i seq:i version:i progress:i receipt:t ops:b`},
	{Name: "draft_patches", Keyed: true, Columns: `message:i progress:i part:i ops:b`},
	{Name: "compactions", Keyed: true, More: true, Columns: `session:i id:t through:t stamp:i lifted:i lifted_stamp:i`},
	// Only the size of its stamp tells this from an entry of the index messages_by_home.
	{Name: "redactions", Keyed: true, More: true, Columns: `home:t id:t stamp:l`},

	{Name: "sqlite_autoindex_sessions_1", Keyed: true, Index: true, Columns: `id:t key:i`},
	{Name: "sqlite_autoindex_messages_1", Keyed: true, Index: true, Columns: `session:i id:t seq:i`},
	{Name: "sessions_trashed", Keyed: true, Index: true, Columns: `deleted_at:r key:i`},
}
