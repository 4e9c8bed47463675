-- Raises the revision, and voids the places and tickets that were got before arg.access.
revise(arg)
out.more = not sweep() or nil
return finish()
