"""What `rubric` and `probes` share: fixed user turns, replies judged against criteria, and a paired report."""
