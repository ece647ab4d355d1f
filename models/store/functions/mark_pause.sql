-- Marks the start and the end of an organisation's pause on its endpoints, locking them as recording attempts does.
CREATE OR REPLACE FUNCTION doorstep.mark_pause() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE doorstep.endpoints SET
        paused_since = CASE WHEN NEW.paused THEN now() ELSE paused_since END,
        paused_until = CASE WHEN NEW.paused THEN 'infinity' ELSE now() END
    WHERE pk IN (SELECT pk FROM doorstep.endpoints WHERE org_pk = NEW.pk AND deleted_at IS NULL ORDER BY pk FOR NO KEY UPDATE);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER mark_pause AFTER UPDATE OF paused ON doorstep.orgs FOR EACH ROW
    WHEN (OLD.paused <> NEW.paused) EXECUTE FUNCTION doorstep.mark_pause();
