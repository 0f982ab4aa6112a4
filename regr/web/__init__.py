"""What regr's HTTP servers share: listening from a background thread, and the first checks of a request."""
