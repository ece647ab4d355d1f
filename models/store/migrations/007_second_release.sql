-- oldest program: 7

-- step: Let the log be deleted from in a database with a publication
ALTER TABLE doorstep.log REPLICA IDENTITY FULL;

-- step: Let the roll-ups be changed in a database with a publication
ALTER TABLE doorstep.rollups REPLICA IDENTITY FULL;

-- step: Note which transaction wrote each row of the outbox
-- A constant first, so that the table is not rewritten.
ALTER TABLE doorstep.outbox ADD written_by xid8 NOT NULL DEFAULT '0';
ALTER TABLE doorstep.outbox ALTER written_by SET DEFAULT pg_current_xact_id();

-- How far the outbox has been read. Its one row is replaced, not updated, so that it is always the index's last.
CREATE TABLE doorstep.outbox_bookmark (
    pk         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    written_by xid8 NOT NULL DEFAULT pg_current_xact_id(),
    seen       pg_snapshot NOT NULL,
    -- Of the rows that seen shows, those that are left: their apps, and each one's first.
    app_pks    bigint[],
    event_ids  uuid[]
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);

-- step: Index the outbox by transaction
CREATE INDEX CONCURRENTLY outbox_by_transaction ON doorstep.outbox (written_by);

-- step: Describe the feed's numbers
COMMENT ON COLUMN doorstep.events.numbered_at IS 'Set only where seq is a plain count, as at schema 6, and not a time';

-- step: Note who made each key
-- 'operator' or 'customer'. It was not recorded for earlier keys, which may be either's.
ALTER TABLE doorstep.keys ADD made_by text NOT NULL DEFAULT 'unknown';

-- step: Note which events lost their last delivery with its endpoint
ALTER TABLE doorstep.events ADD endpoint_deleted boolean NOT NULL DEFAULT false;

-- step: Index missed events by who was off, and by type
-- The hash stands for the list, which can be too long for an index. See missed_kinds.
CREATE INDEX CONCURRENTLY events_missed_by_kind ON doorstep.events (app_pk, hash_array_extended(off_endpoints, 0), type, id)
    WHERE off_endpoints IS NOT NULL;

-- step: Mark pauses on endpoints, like the other waits
ALTER TABLE doorstep.endpoints
    ADD paused_since timestamptz NOT NULL DEFAULT '-infinity',
    ADD paused_until timestamptz NOT NULL DEFAULT '-infinity';
-- A time in which an endpoint's deliveries could not go. See waits.
CREATE TYPE doorstep.wait AS (
    reason     text,
    since      timestamptz,
    until      timestamptz,
    next_at    timestamptz,
    is_ceiling boolean
);

-- step: Let the log hold several waits before one attempt
ALTER TABLE doorstep.log ADD waits jsonb; -- from wait_spans, if there was more than one

-- step: Give endpoints a list of earlier secrets
-- Oldest first. Each signs until the time at the same place in overlaps_until.
ALTER TABLE doorstep.endpoints
    ADD sealed_earlier_secrets bytea[] NOT NULL DEFAULT '{}',
    ADD overlaps_until timestamptz[] NOT NULL DEFAULT '{}';

-- step: Keep the idempotency keys of erased events
CREATE TABLE doorstep.erased_keys (
    event_id    uuid PRIMARY KEY,
    app_pk      bigint NOT NULL,
    idempotency bytea NOT NULL UNIQUE
);
CREATE INDEX erased_keys_by_app ON doorstep.erased_keys (app_pk, event_id);

-- step: Read names alike in every locale
-- Indexes are built on these functions, so they change only with those indexes, in a migration.

-- Text without its case and accents. lower() knows only ASCII in the C locale, and Postgres can be built without ICU,
-- so the lists hold every other letter that has a case and does not decompose, and what it folds to.
-- They are slow to walk, which text that is ASCII by then is spared.
CREATE FUNCTION doorstep.folded(phrase text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT
RETURN (
    SELECT CASE WHEN octet_length(plain) = length(plain) THEN plain ELSE replace(replace(replace(translate(plain,
        'ÆÐØÞøĐđĦħıŁłŊŒŦƁƂƄƆƇƉƊƋƎƏƐƑƓƔƖƗƘƜƝƟƢƤƦƧƩƬƮƱƲƳƵƷƸƼǤǶǷȜȠȢȤȺȻȽȾɁɃɄɅɆɈɊɌɎͰͲͶͿΑΒΓΔΕΖΗ'
        'ΘΙΚΛΜΝΞΟΠΡΣΤΥΦΧΨΩςϏϘϚϜϞϠϢϤϦϨϪϬϮϷϺϽϾϿЂЄЅІЈЉЊЋЏАБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЪЫЬЭЮЯѠѢѤѦ'
        'ѨѪѬѮѰѲѴѸѺѼѾҀҊҌҎҐҒҔҖҘҚҜҞҠҢҤҦҨҪҬҮҰҲҴҶҸҺҼҾӀӃӅӇӉӋӍӔӘӠӨӶӺӼӾԀԂԄԆԈԊԌԎԐԒԔԖԘԚԜԞԠԢԤԦԨԪԬԮԱԲ'
        'ԳԴԵԶԷԸԹԺԻԼԽԾԿՀՁՂՃՄՅՆՇՈՉՊՋՌՍՎՏՐՑՒՓՔՕՖႠႡႢႣႤႥႦႧႨႩႪႫႬႭႮႯႰႱႲႳႴႵႶႷႸႹႺႻႼႽႾႿჀჁჂჃჄჅჇჍᎠᎡᎢᎣ'
        'ᎤᎥᎦᎧᎨᎩᎪᎫᎬᎭᎮᎯᎰᎱᎲᎳᎴᎵᎶᎷᎸᎹᎺᎻᎼᎽᎾᎿᏀᏁᏂᏃᏄᏅᏆᏇᏈᏉᏊᏋᏌᏍᏎᏏᏐᏑᏒᏓᏔᏕᏖᏗᏘᏙᏚᏛᏜᏝᏞᏟᏠᏡᏢᏣᏤᏥᏦᏧᏨᏩᏪᏫᏬᏭᏮᏯᏰᏱᏲᏳ'
        'ᏴᏵᲀᲁᲂᲃᲄᲅᲆᲇᲈᲐᲑᲒᲓᲔᲕᲖᲗᲘᲙᲚᲛᲜᲝᲞᲟᲠᲡᲢᲣᲤᲥᲦᲧᲨᲩᲪᲫᲬᲭᲮᲯᲰᲱᲲᲳᲴᲵᲶᲷᲸᲹᲺᲽᲾᲿẞỺỼỾℲↃⰀⰁⰂⰃⰄⰅⰆⰇⰈⰉⰊⰋⰌⰍⰎⰏⰐ'
        'ⰑⰒⰓⰔⰕⰖⰗⰘⰙⰚⰛⰜⰝⰞⰟⰠⰡⰢⰣⰤⰥⰦⰧⰨⰩⰪⰫⰬⰭⰮⰯⱠⱢⱣⱤⱧⱩⱫⱭⱮⱯⱰⱲⱵⱾⱿⲀⲂⲄⲆⲈⲊⲌⲎⲐⲒⲔⲖⲘⲚⲜⲞⲠⲢⲤⲦⲨⲪⲬⲮⲰⲲⲴⲶⲸⲺⲼⲾⳀⳂ'
        'ⳄⳆⳈⳊⳌⳎⳐⳒⳔⳖⳘⳚⳜⳞⳠⳢⳫⳭⳲꙀꙂꙄꙆꙈꙊꙌꙎꙐꙒꙔꙖꙘꙚꙜꙞꙠꙢꙤꙦꙨꙪꙬꚀꚂꚄꚆꚈꚊꚌꚎꚐꚒꚔꚖꚘꚚꜢꜤꜦꜨꜪꜬꜮꜲꜴꜶꜸꜺꜼꜾꝀꝂꝄꝆꝈꝊꝌꝎꝐꝒ'
        'ꝔꝖꝘꝚꝜꝞꝠꝢꝤꝦꝨꝪꝬꝮꝹꝻꝽꝾꞀꞂꞄꞆꞋꞍꞐꞒꞖꞘꞚꞜꞞꞠꞢꞤꞦꞨꞪꞫꞬꞭꞮꞰꞱꞲꞳꞴꞶꞸꞺꞼꞾꟀꟂꟄꟅꟆꟇꟉꟐꟖꟘꟵ𐐀𐐁𐐂𐐃𐐄𐐅𐐆𐐇𐐈𐐉𐐊𐐋𐐌𐐍𐐎𐐏𐐐𐐑'
        '𐐒𐐓𐐔𐐕𐐖𐐗𐐘𐐙𐐚𐐛𐐜𐐝𐐞𐐟𐐠𐐡𐐢𐐣𐐤𐐥𐐦𐐧𐒰𐒱𐒲𐒳𐒴𐒵𐒶𐒷𐒸𐒹𐒺𐒻𐒼𐒽𐒾𐒿𐓀𐓁𐓂𐓃𐓄𐓅𐓆𐓇𐓈𐓉𐓊𐓋𐓌𐓍𐓎𐓏𐓐𐓑𐓒𐓓𐕰𐕱𐕲𐕳𐕴𐕵𐕶𐕷𐕸𐕹𐕺𐕼𐕽𐕾𐕿𐖀𐖁𐖂𐖃𐖄𐖅𐖆'
        '𐖇𐖈𐖉𐖊𐖌𐖍𐖎𐖏𐖐𐖑𐖒𐖔𐖕𐲀𐲁𐲂𐲃𐲄𐲅𐲆𐲇𐲈𐲉𐲊𐲋𐲌𐲍𐲎𐲏𐲐𐲑𐲒𐲓𐲔𐲕𐲖𐲗𐲘𐲙𐲚𐲛𐲜𐲝𐲞𐲟𐲠𐲡𐲢𐲣𐲤𐲥𐲦𐲧𐲨𐲩𐲪𐲫𐲬𐲭𐲮𐲯𐲰𐲱𐲲𑢠𑢡𑢢𑢣𑢤𑢥𑢦𑢧𑢨𑢩𑢪𑢫𑢬𑢭𑢮𑢯'
        '𑢰𑢱𑢲𑢳𑢴𑢵𑢶𑢷𑢸𑢹𑢺𑢻𑢼𑢽𑢾𑢿𖹀𖹁𖹂𖹃𖹄𖹅𖹆𖹇𖹈𖹉𖹊𖹋𖹌𖹍𖹎𖹏𖹐𖹑𖹒𖹓𖹔𖹕𖹖𖹗𖹘𖹙𖹚𖹛𖹜𖹝𖹞𖹟𞤀𞤁𞤂𞤃𞤄𞤅𞤆𞤇𞤈𞤉𞤊𞤋𞤌𞤍𞤎𞤏𞤐𞤑𞤒𞤓𞤔𞤕𞤖𞤗𞤘𞤙𞤚𞤛𞤜𞤝𞤞𞤟'
        '𞤠𞤡ᲉꟋꟌ꟎꟒꟔ꟚꟜ𐵐𐵑𐵒𐵓𐵔𐵕𐵖𐵗𐵘𐵙𐵚𐵛𐵜𐵝𐵞𐵟𐵠𐵡𐵢𐵣𐵤𐵥𖺠𖺡𖺢𖺣𖺤𖺥𖺦𖺧𖺨𖺩𖺪𖺫𖺬𖺭𖺮𖺯𖺰𖺱𖺲𖺳𖺴𖺵𖺶𖺷𖺸',
        'æðoþoddhhillŋœŧɓƃƅɔƈɖɗƌǝəɛƒɠɣɩɨƙɯɲɵƣƥʀƨʃƭʈʊʋƴƶʒƹƽǥƕƿȝƞȣȥⱥȼƚⱦɂƀʉʌɇɉɋɍɏͱͳͷϳαβγδεζη'
        'θικλμνξοπρστυφχψωσϗϙϛϝϟϡϣϥϧϩϫϭϯϸϻͻͼͽђєѕіјљњћџабвгдежзиклмнопрстуфхцчшщъыьэюяѡѣѥѧ'
        'ѩѫѭѯѱѳѵѹѻѽѿҁҋҍҏґғҕҗҙқҝҟҡңҥҧҩҫҭүұҳҵҷҹһҽҿӏӄӆӈӊӌӎӕәӡөӷӻӽӿԁԃԅԇԉԋԍԏԑԓԕԗԙԛԝԟԡԣԥԧԩԫԭԯաբ'
        'գդեզէըթժիլխծկհձղճմյնշոչպջռսվտրցւփքօֆⴀⴁⴂⴃⴄⴅⴆⴇⴈⴉⴊⴋⴌⴍⴎⴏⴐⴑⴒⴓⴔⴕⴖⴗⴘⴙⴚⴛⴜⴝⴞⴟⴠⴡⴢⴣⴤⴥⴧⴭꭰꭱꭲꭳ'
        'ꭴꭵꭶꭷꭸꭹꭺꭻꭼꭽꭾꭿꮀꮁꮂꮃꮄꮅꮆꮇꮈꮉꮊꮋꮌꮍꮎꮏꮐꮑꮒꮓꮔꮕꮖꮗꮘꮙꮚꮛꮜꮝꮞꮟꮠꮡꮢꮣꮤꮥꮦꮧꮨꮩꮪꮫꮬꮭꮮꮯꮰꮱꮲꮳꮴꮵꮶꮷꮸꮹꮺꮻꮼꮽꮾꮿᏸᏹᏺᏻ'
        'ᏼᏽвдосттъѣꙋაბგდევზთიკლმნოპჟრსტუფქღყშჩცძწჭხჯჰჱჲჳჴჵჶჷჸჹჺჽჾჿßỻỽỿⅎↄⰰⰱⰲⰳⰴⰵⰶⰷⰸⰹⰺⰻⰼⰽⰾⰿⱀ'
        'ⱁⱂⱃⱄⱅⱆⱇⱈⱉⱊⱋⱌⱍⱎⱏⱐⱑⱒⱓⱔⱕⱖⱗⱘⱙⱚⱛⱜⱝⱞⱟⱡɫᵽɽⱨⱪⱬɑɱɐɒⱳⱶȿɀⲁⲃⲅⲇⲉⲋⲍⲏⲑⲓⲕⲗⲙⲛⲝⲟⲡⲣⲥⲧⲩⲫⲭⲯⲱⲳⲵⲷⲹⲻⲽⲿⳁⳃ'
        'ⳅⳇⳉⳋⳍⳏⳑⳓⳕⳗⳙⳛⳝⳟⳡⳣⳬⳮⳳꙁꙃꙅꙇꙉꙋꙍꙏꙑꙓꙕꙗꙙꙛꙝꙟꙡꙣꙥꙧꙩꙫꙭꚁꚃꚅꚇꚉꚋꚍꚏꚑꚓꚕꚗꚙꚛꜣꜥꜧꜩꜫꜭꜯꜳꜵꜷꜹꜻꜽꜿꝁꝃꝅꝇꝉꝋꝍꝏꝑꝓ'
        'ꝕꝗꝙꝛꝝꝟꝡꝣꝥꝧꝩꝫꝭꝯꝺꝼᵹꝿꞁꞃꞅꞇꞌɥꞑꞓꞗꞙꞛꞝꞟꞡꞣꞥꞧꞩɦɜɡɬɪʞʇʝꭓꞵꞷꞹꞻꞽꞿꟁꟃꞔʂᶎꟈꟊꟑꟗꟙꟶ𐐨𐐩𐐪𐐫𐐬𐐭𐐮𐐯𐐰𐐱𐐲𐐳𐐴𐐵𐐶𐐷𐐸𐐹'
        '𐐺𐐻𐐼𐐽𐐾𐐿𐑀𐑁𐑂𐑃𐑄𐑅𐑆𐑇𐑈𐑉𐑊𐑋𐑌𐑍𐑎𐑏𐓘𐓙𐓚𐓛𐓜𐓝𐓞𐓟𐓠𐓡𐓢𐓣𐓤𐓥𐓦𐓧𐓨𐓩𐓪𐓫𐓬𐓭𐓮𐓯𐓰𐓱𐓲𐓳𐓴𐓵𐓶𐓷𐓸𐓹𐓺𐓻𐖗𐖘𐖙𐖚𐖛𐖜𐖝𐖞𐖟𐖠𐖡𐖣𐖤𐖥𐖦𐖧𐖨𐖩𐖪𐖫𐖬𐖭'
        '𐖮𐖯𐖰𐖱𐖳𐖴𐖵𐖶𐖷𐖸𐖹𐖻𐖼𐳀𐳁𐳂𐳃𐳄𐳅𐳆𐳇𐳈𐳉𐳊𐳋𐳌𐳍𐳎𐳏𐳐𐳑𐳒𐳓𐳔𐳕𐳖𐳗𐳘𐳙𐳚𐳛𐳜𐳝𐳞𐳟𐳠𐳡𐳢𐳣𐳤𐳥𐳦𐳧𐳨𐳩𐳪𐳫𐳬𐳭𐳮𐳯𐳰𐳱𐳲𑣀𑣁𑣂𑣃𑣄𑣅𑣆𑣇𑣈𑣉𑣊𑣋𑣌𑣍𑣎𑣏'
        '𑣐𑣑𑣒𑣓𑣔𑣕𑣖𑣗𑣘𑣙𑣚𑣛𑣜𑣝𑣞𑣟𖹠𖹡𖹢𖹣𖹤𖹥𖹦𖹧𖹨𖹩𖹪𖹫𖹬𖹭𖹮𖹯𖹰𖹱𖹲𖹳𖹴𖹵𖹶𖹷𖹸𖹹𖹺𖹻𖹼𖹽𖹾𖹿𞤢𞤣𞤤𞤥𞤦𞤧𞤨𞤩𞤪𞤫𞤬𞤭𞤮𞤯𞤰𞤱𞤲𞤳𞤴𞤵𞤶𞤷𞤸𞤹𞤺𞤻𞤼𞤽𞤾𞤿𞥀𞥁'
        '𞥂𞥃ᲊɤꟍ꟏ꟓꟕꟛƛ𐵰𐵱𐵲𐵳𐵴𐵵𐵶𐵷𐵸𐵹𐵺𐵻𐵼𐵽𐵾𐵿𐶀𐶁𐶂𐶃𐶄𐶅𖺻𖺼𖺽𖺾𖺿𖻀𖻁𖻂𖻃𖻄𖻅𖻆𖻇𖻈𖻉𖻊𖻋𖻌𖻍𖻎𖻏𖻐𖻑𖻒𖻓'
    ), 'ß', 'ss'), 'æ', 'ae'), 'œ', 'oe') END
    FROM lower(regexp_replace(normalize(phrase, NFKD) COLLATE "C", '[\u0300-\u036f]', '', 'g')) plain);

-- Spaces, punctuation, symbols and emoji part words. Chinese and Japanese have no spaces, so each of their characters
-- is a word. Postgres's own parser and character classes follow the locale. Words are cut to fit an index entry.
CREATE FUNCTION doorstep.search_words(phrase text) RETURNS tsvector
LANGUAGE sql IMMUTABLE STRICT
RETURN array_to_tsvector(ARRAY(
    SELECT left(word[1], 100) FROM regexp_matches(doorstep.folded(phrase) COLLATE "C",
        '[\u3040-\u30fa\u3400-\u9fff]|'
        '[^\u0001-/:-`{-\u00bf\u060c\u2000-\u2bff\u3000-\u30ff\u3400-\u9fff\ufe00-\ufe0f\U0001f000-\U0001faff]+',
        'g') word));

-- step: Index the organisations' words
CREATE INDEX CONCURRENTLY orgs_by_search_word ON doorstep.orgs
    USING gin (doorstep.search_words(id || ' ' || name)) WITH (fastupdate = off);

-- step: Index the apps' words
CREATE INDEX CONCURRENTLY apps_by_search_word ON doorstep.apps
    USING gin (doorstep.search_words(id || ' ' || name)) WITH (fastupdate = off);

-- step: Note an endpoint's rest and release
ALTER TABLE doorstep.endpoints
    -- Its deliveries wait until then, for a Retry-After.
    ADD rest_until timestamptz NOT NULL DEFAULT '-infinity',
    -- Set while the retries that a hold's end made due are being brought forward: the due_at to go on from.
    ADD release_from timestamptz;

-- step: Index each organisation's endpoints in order
CREATE INDEX CONCURRENTLY endpoints_in_org ON doorstep.endpoints (org_pk, pk);

-- step: Drop the index that this replaces
DROP INDEX CONCURRENTLY IF EXISTS doorstep.endpoints_by_org;

-- step: Index the healthy endpoints
-- Adding 0 lets a query ask for this index and no other.
CREATE INDEX CONCURRENTLY endpoints_healthy ON doorstep.endpoints ((org_pk + 0))
    WHERE status = 'active' AND failing_since IS NULL AND deleted_at IS NULL;

-- step: Keep the installation's pause
-- It has one row. The times are those of its last pause; see waits.
CREATE TABLE doorstep.pause (
    only_row     boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    paused       boolean NOT NULL DEFAULT false,
    paused_since timestamptz NOT NULL DEFAULT '-infinity',
    paused_until timestamptz NOT NULL DEFAULT '-infinity'
);
INSERT INTO doorstep.pause DEFAULT VALUES;

-- step: Count usage
-- By the organisation's id, since it outlives the organisation.
CREATE TABLE doorstep.usage (
    org_id    text COLLATE "C" NOT NULL,
    day       date NOT NULL,
    events    bigint NOT NULL,
    attempts  bigint NOT NULL,
    delivered bigint NOT NULL,
    failed    bigint NOT NULL,
    PRIMARY KEY (org_id, day)
) WITH (fillfactor = 90);
CREATE INDEX usage_by_day ON doorstep.usage (day);
-- What a statement did, written in its transaction: an app's pk for each thing to count. Appending takes no lock and
-- needs no index. count_usage adds the rows up.
CREATE TABLE doorstep.usage_notes (
    at        timestamptz NOT NULL,
    events    bigint[],
    attempts  bigint[],
    delivered bigint[],
    failed    bigint[]
) WITH (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = off);
ALTER TABLE doorstep.usage_notes REPLICA IDENTITY FULL;

-- step: Let an endpoint have an order and a budget
ALTER TABLE doorstep.endpoints
    ADD ordered boolean NOT NULL DEFAULT false,
    -- Set while a change of ordered is brought to its pending deliveries: the event to go on after.
    ADD reorder_from uuid,
    ADD per_minute integer,
    ADD filter text,
    ADD transform text,
    ADD no_own_budget_until timestamptz NOT NULL DEFAULT '-infinity';

-- step: Give deliveries a place in their endpoint's order
-- One has no due_at while it is blocked behind another, or until its event has a seq.
ALTER TABLE doorstep.backlog ADD order_key bigint, ADD seq bigint, ALTER due_at DROP NOT NULL;

-- step: Let a test or a send-again pass its endpoint's filter
ALTER TABLE doorstep.backlog ADD unfiltered boolean NOT NULL DEFAULT false;

-- step: Index the deliveries that keep an order
-- Adding 0 lets a query ask for this index and no other.
CREATE INDEX CONCURRENTLY backlog_in_order ON doorstep.backlog (order_key, (endpoint_pk + 0), seq) WHERE order_key IS NOT NULL;

-- step: Keep formats
-- A built-in one has no spec here. Its row lets endpoints and organisations refer to it.
CREATE TABLE doorstep.formats (
    name text COLLATE "C" PRIMARY KEY,
    spec text
);
INSERT INTO doorstep.formats (name) VALUES ('doorstep'), ('data'), ('svix'), ('github'), ('stripe'), ('shopify');

-- step: Let an organisation have a format
ALTER TABLE doorstep.orgs ADD format text COLLATE "C" REFERENCES doorstep.formats;

-- step: Let an endpoint have a format
ALTER TABLE doorstep.endpoints ADD format text COLLATE "C" REFERENCES doorstep.formats;

-- step: Note which body an attempt sent
ALTER TABLE doorstep.log ADD body text; -- null for the envelope

-- step: Drop the functions that are no longer called
DROP FUNCTION IF EXISTS doorstep.lease_deliveries, doorstep.survey;

-- step: Give organisations metadata
ALTER TABLE doorstep.orgs ADD metadata jsonb;

-- step: Give endpoints metadata, and an id of their own to seal secrets for
ALTER TABLE doorstep.endpoints ADD metadata jsonb, ADD sealed_for text;

-- step: Make an endpoint's id unique within its app
-- The condition on the id, always true, keeps the index from queries that name none.
CREATE UNIQUE INDEX CONCURRENTLY endpoints_by_id ON doorstep.endpoints (id, app_pk) WHERE deleted_at IS NULL AND id <> '';

-- step: Keep the requests that created endpoints with an idempotency key
CREATE TABLE doorstep.endpoint_creations (
    endpoint_pk   bigint PRIMARY KEY REFERENCES doorstep.endpoints ON DELETE CASCADE,
    key_digest    bytea NOT NULL,
    body_digest   bytea NOT NULL,
    secret_digest bytea NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX endpoint_creations_by_key ON doorstep.endpoint_creations (key_digest);

-- step: Note when keys expire, and when they were last used
ALTER TABLE doorstep.keys ADD expires_at timestamptz, ADD last_used_at timestamptz;

-- step: Give events a caller's id and an ordering key
-- The index of idempotency digests finds a caller's id. See idempotency_digest.
ALTER TABLE doorstep.events ADD caller_id text COLLATE "C", ADD ordering_key text COLLATE "C";

-- step: Note which environment holds an erased event's id
ALTER TABLE doorstep.erased_keys ADD environment text COLLATE "C";

-- step: Keep an audit log
-- It refers to nothing, so that it outlives its subjects. The id is a version 7 UUID, as an event's is.
CREATE TABLE doorstep.audit_log (
    id          uuid NOT NULL,
    app_pk      bigint, -- these two tell an app or an endpoint from a later one with its id
    endpoint_pk bigint,
    by_customer boolean NOT NULL,
    actor_kind  text NOT NULL,
    actor_id    text COLLATE "C" NOT NULL,
    actor_name  text NOT NULL,
    ip          text,
    action      text COLLATE "C" NOT NULL,
    org_id      text COLLATE "C",
    app_id      text COLLATE "C",
    target      text NOT NULL,
    fields      text[] NOT NULL,
    PRIMARY KEY (action, id)
);
-- The condition, always true, keeps this index from queries that have a filter with an index of its own.
CREATE INDEX audit_log_by_time ON doorstep.audit_log (id) WHERE cardinality(fields) >= 0;
CREATE INDEX audit_log_by_actor ON doorstep.audit_log (actor_id, id);
CREATE INDEX audit_log_by_org ON doorstep.audit_log (org_id, id) WHERE org_id IS NOT NULL;
CREATE INDEX audit_log_by_app ON doorstep.audit_log (app_id, id) WHERE app_id IS NOT NULL;
CREATE INDEX audit_log_by_endpoint ON doorstep.audit_log (endpoint_pk, id) WHERE endpoint_pk IS NOT NULL;

-- step: Let links and sessions carry their actor
ALTER TABLE doorstep.passes ADD actor_kind text, ADD actor_id text, ADD actor_name text;

-- step: Let an event's data be packed with zstd
-- Both are null unless it is. data_digest, the SHA-256 of the unpacked data, is kept only beside an idempotency.
ALTER TABLE doorstep.events ADD unpacked_size integer, ADD data_digest bytea;

-- step: Keep cancellations
-- Apart from the events, so that cancelling one does not copy it.
CREATE TABLE doorstep.cancellations (
    event_id uuid PRIMARY KEY,
    app_pk   bigint NOT NULL,
    at       timestamptz NOT NULL DEFAULT now(),
    unrouted boolean NOT NULL, -- it has no delivery; this takes the place of the event's own
    lifted   boolean NOT NULL DEFAULT false -- it has been sent again since; the Events API still leaves it out
);
CREATE INDEX cancellations_unrouted ON doorstep.cancellations (app_pk, event_id) WHERE unrouted;
CREATE INDEX cancellations_unrouted_across_apps ON doorstep.cancellations (event_id) WHERE unrouted AND app_pk % 1 = 0;

-- step: Let a delivery that is cancelled during an attempt keep its lease
ALTER TABLE doorstep.results ADD lease bigint, ADD lease_until timestamptz, ADD cycle integer;

-- step: Index the deliveries of all apps that ended without success
-- As in the next two, the condition on a number is always true, and keeps other queries off the index.
CREATE INDEX CONCURRENTLY results_undelivered ON doorstep.results (status, event_id) WHERE status <> 'delivered' AND attempts >= 0;

-- step: Index the events of all apps that have no delivery
CREATE INDEX CONCURRENTLY events_unrouted_across_apps ON doorstep.events (id) WHERE unrouted AND app_pk % 1 = 0;

-- step: Index the events of all apps by type
CREATE INDEX CONCURRENTLY events_by_type_across_apps ON doorstep.events (type, environment, id) WHERE app_pk % 1 = 0;

-- step: Drop the index of failed deliveries
DROP INDEX CONCURRENTLY IF EXISTS doorstep.results_failed;

-- step: Keep bulk jobs
CREATE TABLE doorstep.bulk_jobs (
    pk             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id             text NOT NULL UNIQUE,
    action         text NOT NULL,
    is_recovery    boolean NOT NULL, -- it was started by an endpoint's Recover
    -- The filter, as it was given.
    org_id         text,
    app_id         text,
    endpoint_id    text,
    environment    text,
    types          text[],
    tags           text[],
    statuses       text[],
    since          timestamptz,
    until          timestamptz,
    tags_forgotten boolean NOT NULL DEFAULT false,
    endpoint_pk    bigint,
    status         text NOT NULL DEFAULT 'running',
    matched        bigint NOT NULL DEFAULT 0,
    done           bigint NOT NULL DEFAULT 0,
    queued         bigint NOT NULL DEFAULT 0,
    released       bigint NOT NULL DEFAULT 0,
    probed         bigint[] NOT NULL DEFAULT '{}', -- the held endpoints whose probe it has brought forward
    settles_at     timestamptz, -- until then, an attempt of something that it cancelled may still begin
    created_at     timestamptz NOT NULL DEFAULT now(),
    finished_at    timestamptz
);
CREATE INDEX bulk_jobs_running ON doorstep.bulk_jobs (pk) WHERE status = 'running';

-- The events that a job has yet to deal with, oldest first.
CREATE TABLE doorstep.bulk_pieces (
    job_pk    bigint NOT NULL REFERENCES doorstep.bulk_jobs ON DELETE CASCADE,
    n         integer NOT NULL,
    event_ids uuid[] NOT NULL,
    PRIMARY KEY (job_pk, n)
);
ALTER TABLE doorstep.bulk_pieces ALTER event_ids SET STORAGE EXTERNAL;

-- step: Let an endpoint have OAuth2 and certificates
ALTER TABLE doorstep.endpoints
    ADD sealed_oauth2 bytea,
    ADD sealed_tls bytea,
    -- These two are what reads show of those.
    ADD oauth2 jsonb,
    ADD tls jsonb,
    ADD url_revision integer NOT NULL DEFAULT 0,
    -- The fingerprints of its certificates whose end has been notified.
    ADD certificates_warned text[];

-- step: Index the endpoints that have certificates
CREATE INDEX CONCURRENTLY endpoints_with_certificates ON doorstep.endpoints ((tls IS NOT NULL)) WHERE tls IS NOT NULL;

-- step: Let a notification name certificates
ALTER TABLE doorstep.notifications ADD certificates jsonb;

-- step: Let an event keep the trace of its publish
ALTER TABLE doorstep.events ADD traceparent text;

-- step: Let a session stand for a person
ALTER TABLE doorstep.passes ADD listed_as text[];

-- step: Let portal links carry their options
ALTER TABLE doorstep.passes
    ADD read_only boolean NOT NULL DEFAULT false,
    ADD return_url text NOT NULL DEFAULT '',
    ADD theme text NOT NULL DEFAULT '';

-- after functions

-- backfill: Mark the endpoints of paused organisations
WITH piece AS (
    UPDATE doorstep.endpoints SET paused_until = 'infinity' WHERE pk IN (
        SELECT e.pk FROM doorstep.orgs o JOIN doorstep.endpoints e ON e.org_pk = o.pk
        WHERE o.paused AND e.pk > coalesce($1::text::bigint, 0) ORDER BY e.pk LIMIT 1000 FOR SHARE OF o)
    RETURNING pk)
SELECT max(pk)::text, count(*) FROM piece;

-- backfill: Forget that an endpoint was off for the events that it has been sent since
WITH piece AS (
    SELECT app_pk, environment, id FROM doorstep.events
    WHERE off_endpoints IS NOT NULL AND (app_pk, environment, id) > (
        split_part(coalesce($1::text, '0'), ' ', 1)::bigint,
        split_part(coalesce($1::text, ''), ' ', 2),
        split_part(coalesce($1::text, '00000000000000000000000000000000'), ' ', -1)::uuid)
    ORDER BY app_pk, environment, id LIMIT 1000
), tidied AS (
    UPDATE doorstep.events v SET off_endpoints = nullif(ARRAY(
        SELECT unnest(v.off_endpoints) EXCEPT SELECT endpoint_pk FROM doorstep.deliveries WHERE event_id = v.id), '{}')
    WHERE id = ANY (ARRAY(SELECT id FROM piece))
      AND off_endpoints && ARRAY(SELECT endpoint_pk FROM doorstep.deliveries WHERE event_id = v.id))
SELECT (SELECT concat_ws(' ', app_pk, environment, id) FROM piece ORDER BY app_pk DESC, environment DESC, id DESC LIMIT 1), count(*)
FROM piece;

-- step: Close the previous secrets to writing
-- A 0.1.0 process does not stop by itself, but names this column whenever it stores an endpoint. So one that
-- was left running cannot rotate behind the backfill.
ALTER TABLE doorstep.endpoints RENAME sealed_previous_secret TO sealed_secret_to_move;

-- backfill: Move each previous secret into its list
WITH piece AS (
    SELECT pk FROM doorstep.endpoints WHERE pk > coalesce($1::bigint, 0) ORDER BY pk LIMIT 1000
), moved AS (
    UPDATE doorstep.endpoints
    SET sealed_earlier_secrets = ARRAY[sealed_secret_to_move], overlaps_until = ARRAY[previous_secret_until]
    WHERE pk = ANY (ARRAY(SELECT pk FROM piece)) AND sealed_secret_to_move IS NOT NULL AND previous_secret_until > now()
)
SELECT max(pk)::text, count(*) FROM piece;

-- step: Drop the previous secrets' columns
ALTER TABLE doorstep.endpoints DROP sealed_secret_to_move, DROP previous_secret_until;

-- step: Drop the index of words that followed the locale
DROP INDEX CONCURRENTLY IF EXISTS doorstep.orgs_by_word;

-- step: Drop its function
DROP FUNCTION doorstep.words;

-- step: Drop what the earlier functions used
DROP FUNCTION IF EXISTS doorstep.mark_waits, doorstep.choose_inline;
DROP TYPE doorstep.inline_offer;

-- backfill: Note that the earlier endpoints' secrets are sealed for their ids
WITH piece AS (
    UPDATE doorstep.endpoints SET sealed_for = coalesce(sealed_for, id) WHERE pk = ANY (ARRAY(
        SELECT pk FROM doorstep.endpoints WHERE pk > coalesce($1::text::bigint, 0) ORDER BY pk LIMIT 1000))
    RETURNING pk)
SELECT max(pk)::text, count(*) FROM piece;

-- step: Let apps use the same id for their endpoints
ALTER TABLE doorstep.endpoints DROP CONSTRAINT endpoints_id_key;

-- step: Create the system app
-- Its ceilings suit a burst such as an import. Its format is fixed, since its receivers are not another sender's.
INSERT INTO doorstep.orgs (pk, id, name, admin_emails, max_endpoints, per_minute, max_in_flight, format)
    OVERRIDING SYSTEM VALUE VALUES (doorstep.system_app(), 'doorstep.system', 'Doorstep', '{}', 100, 0, 32, 'doorstep');
INSERT INTO doorstep.apps (pk, org_pk, id, name)
    OVERRIDING SYSTEM VALUE VALUES (doorstep.system_app(), doorstep.system_app(), 'doorstep.system', 'System events');

-- backfill: Give the earlier links and sessions their actors
WITH piece AS (
    UPDATE doorstep.passes p SET
        actor_kind = CASE WHEN app_pk IS NULL THEN 'key' ELSE 'portal' END,
        actor_id = coalesce((SELECT id FROM doorstep.keys WHERE pk = p.key_pk),
            CASE WHEN app_pk IS NULL THEN 'admin' ELSE 'portal' END),
        actor_name = coalesce((SELECT name FROM doorstep.keys WHERE pk = p.key_pk),
            CASE WHEN app_pk IS NULL THEN 'DOORSTEP_ADMIN_KEY' ELSE 'Portal user' END)
    WHERE hash = ANY (ARRAY(
        SELECT hash FROM doorstep.passes WHERE hash > decode(coalesce($1::text, ''), 'hex') AND actor_kind IS NULL
        ORDER BY hash LIMIT 1000))
    RETURNING hash)
SELECT max(encode(hash, 'hex') COLLATE "C"), count(*) FROM piece;

-- backfill: Make each recovery a bulk job
WITH moved AS (
    DELETE FROM doorstep.recoveries WHERE id IN (SELECT id FROM doorstep.recoveries ORDER BY created_at LIMIT 100) RETURNING *
), recovery AS (
    SELECT r.*, e.id AS endpoint_id, e.app_pk, e.environment, (SELECT id FROM doorstep.apps WHERE pk = e.app_pk) AS app_id,
        rpad(lpad(to_hex(greatest(0, ceil(extract(epoch FROM r.until) * 1000))::bigint), 12, '0'), 32, '0')::uuid AS before
    FROM moved r JOIN doorstep.endpoints e ON e.pk = r.endpoint_pk
), left_over AS (
    SELECT r.id, v.event_id, (row_number() OVER (PARTITION BY r.id ORDER BY v.event_id) - 1) / 1000 AS n
    FROM (SELECT * FROM recovery WHERE finished_at IS NULL) r, LATERAL (
        SELECT event_id FROM doorstep.deliveries
        WHERE endpoint_pk = r.endpoint_pk AND status IN ('pending', 'failed', 'skipped') AND event_id > r.reached AND event_id < r.before
        UNION
        SELECT id FROM doorstep.events
        WHERE app_pk = r.app_pk AND environment = r.environment AND off_endpoints IS NOT NULL AND id > r.reached AND id < r.before
          AND r.endpoint_pk = ANY (off_endpoints)) v
), job AS (
    INSERT INTO doorstep.bulk_jobs (
        id, action, is_recovery, app_id, endpoint_id, since, until, endpoint_pk, status, matched, done, queued, created_at, finished_at)
    SELECT id, 'recover', true, app_id, endpoint_id, since, until, endpoint_pk,
        CASE WHEN finished_at IS NULL THEN 'running' ELSE 'done' END,
        queued + (SELECT count(*) FROM left_over l WHERE l.id = r.id), queued, queued, created_at, finished_at
    FROM recovery r ORDER BY created_at
    RETURNING pk, id
), listed AS (
    INSERT INTO doorstep.bulk_pieces (job_pk, n, event_ids)
    SELECT job.pk, l.n, array_agg(l.event_id ORDER BY l.event_id) FROM job JOIN left_over l USING (id) GROUP BY job.pk, l.n)
SELECT CASE WHEN count(*) > 0 THEN (coalesce($1::text::bigint, 0) + count(*))::text END, count(*) FROM moved;

-- step: Drop the recoveries
DROP TABLE doorstep.recoveries;
