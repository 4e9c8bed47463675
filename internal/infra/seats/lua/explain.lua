-- Records why players wait, by zone.
create()
call('HSET', RECORDS, 'reasons', arg.reasons)
moved = size('lines') > 0
return finish()
