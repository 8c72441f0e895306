"""Why a cell is slow, and which edits make it fast."""
