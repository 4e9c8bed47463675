CREATE OR REPLACE FUNCTION record_webhook_event() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    event   text := TG_ARGV[0] || '.' || NEW.state;
    wanting text[] := ARRAY(SELECT w.name FROM webhooks w WHERE event = ANY (w.types));
    detail  jsonb;
BEGIN
    IF wanting = '{}' THEN
        RETURN NULL;
    ELSIF TG_ARGV[0] = 'collection' THEN
        detail := jsonb_build_object('collection_id', NEW.id);
    ELSE
        detail := jsonb_build_object('collection_id', NEW.collection_id, 'instance_id', NEW.id,
            'container_id', NEW.container_id,
            'zone', NEW.zone, 'shard', NEW.shard, 'kind', NEW.kind, 'map', NEW.map, 'connection', NEW.connection);
    END IF;
    detail := detail || jsonb_build_object('state', NEW.state, 'reason', NEW.reason, 'proxy_id', NEW.proxy_id,
        'proxy_code', (SELECT p.code FROM game_server_proxies p WHERE p.id = NEW.proxy_id));
    IF NEW.state IN ('archived', 'stopped', 'failed') THEN
        detail := detail || jsonb_build_object('saved', NEW.unsaved = '', 'unsaved_reason', NEW.unsaved);
    END IF;
    INSERT INTO webhook_events (webhook, type, data) SELECT unnest(wanting), event, detail;
    RETURN NULL;
END $$;
