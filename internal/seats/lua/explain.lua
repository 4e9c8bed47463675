-- Records why players wait, by zone.
call('HSET', base .. 'meta', 'reasons', arg.reasons)
prolong('meta')
moved = call('EXISTS', base .. 'entries') == 1
return finish()
