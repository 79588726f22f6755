"""Users' files of chats and labels, and the rates measured on them."""
