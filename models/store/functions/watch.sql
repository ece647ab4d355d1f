-- Puts an endpoint on the watchlist when a spell of trouble starts.
CREATE OR REPLACE FUNCTION doorstep.watch() RETURNS trigger
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO doorstep.watchlist (trouble, endpoint_pk) VALUES (TG_ARGV[0], NEW.pk) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER watch_failing AFTER UPDATE OF failing_since ON doorstep.endpoints FOR EACH ROW
    WHEN (OLD.failing_since IS NULL AND NEW.failing_since IS NOT NULL) EXECUTE FUNCTION doorstep.watch('failing');
CREATE OR REPLACE TRIGGER watch_throttled AFTER UPDATE OF no_budget_until, no_slot_until ON doorstep.endpoints FOR EACH ROW
    WHEN (NEW.no_budget_until > OLD.no_budget_until OR NEW.no_slot_until > OLD.no_slot_until) EXECUTE FUNCTION doorstep.watch('throttled');
