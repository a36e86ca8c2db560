#include "names/instance_names.h"

typedef struct {
    const char *name;
    const char *methods; // each with a space on either side
    // Where the methods are complete and in their order: the field of a dictionary that holds the
    // first, counted from 1. Those before it hold superclasses.
    size_t first_field;
} KnownClass;

static const KnownClass known_classes[] = {
    {"Alternative", " empty <|> some many ", 2},
    {"Applicative", " pure <*> liftA2 *> <* ", 2},
    {"Arbitrary", " arbitrary shrink "},
    {"Bifunctor", " bimap first second "},
    {"Binary", " put get putList put_ "},
    {"Bits", " .&. .|. xor complement shift shiftL shiftR testBit setBit bit popCount "},
    {"Bounded", " minBound maxBound "},
    {"Data", " gfoldl gunfold toConstr dataTypeOf gmapT gmapQ gmapQl gmapQr gmapQi gmapM "},
    {"Enum", " succ pred toEnum fromEnum enumFrom enumFromThen enumFromTo enumFromThenTo "},
    {"Eq", " == /= ", 1},
    {"Eq1", " liftEq "},
    {"Exception", " toException fromException displayException "},
    {"Floating", " exp log sqrt ** logBase sin cos tan "},
    {"Foldable", " fold foldMap foldMap' foldr foldr' foldl foldl' foldr1 foldl1 toList null "
                 "length elem maximum minimum sum product "},
    {"Fractional", " / recip fromRational "},
    {"FromJSON", " parseJSON parseJSONList "},
    {"FromJSONKey", " fromJSONKey fromJSONKeyList "},
    {"Functor", " fmap <$ ", 1},
    {"Generic", " from to "},
    {"Hashable", " hash hashWithSalt "},
    {"Integral", " quot rem div mod quotRem divMod toInteger "},
    {"IsString", " fromString "},
    {"Ix", " range index unsafeIndex inRange rangeSize unsafeRangeSize "},
    {"Monad", " >>= >> return ", 2},
    {"MonadCatch", " catch "},
    {"MonadError", " throwError catchError "},
    {"MonadFail", " fail "},
    {"MonadFix", " mfix "},
    {"MonadIO", " liftIO "},
    {"MonadPlus", " mzero mplus ", 3},
    {"MonadReader", " ask local reader "},
    {"MonadState", " get put state "},
    {"MonadThrow", " throwM "},
    {"MonadTrans", " lift "},
    {"MonadWriter", " tell listen pass writer "},
    {"Monoid", " mempty mappend mconcat ", 2},
    {"NFData", " rnf "},
    {"Num", " + - * negate abs signum fromInteger "},
    {"Ord", " compare < <= > >= max min ", 2},
    {"Ord1", " liftCompare "},
    {"Outputable", " ppr "},
    {"Pretty", " pretty prettyList prettyPrec "},
    {"Read", " readsPrec readList readPrec readListPrec ", 1},
    {"Real", " toRational "},
    {"RealFloat", " decodeFloat encodeFloat isNaN isInfinite "},
    {"RealFrac", " properFraction truncate round ceiling floor "},
    {"Semigroup", " <> sconcat stimes ", 1},
    {"Show", " showsPrec show showList ", 1},
    {"Show1", " liftShowsPrec liftShowList "},
    {"Storable", " sizeOf alignment peek poke peekElemOff pokeElemOff peekByteOff pokeByteOff "},
    {"ToJSON", " toJSON toEncoding toJSONList toEncodingList "},
    {"ToJSONKey", " toJSONKey toJSONKeyList "},
    {"Traversable", " traverse sequenceA mapM sequence "},
};

static bool may_start_type(char character) {
    return g_ascii_isupper(character) || (character && strchr("([:", character));
}

// A new word starts at a capital after a small letter, and at the last capital of "JSONValue".
static bool starts_word(const char *at) {
    return may_start_type(*at) && g_ascii_isalnum(at[-1]) &&
           (!g_ascii_isupper(at[-1]) || !g_ascii_isupper(*at) || g_ascii_islower(at[1]));
}

// The length of the class's name, or 0.
static size_t class_length(const char *joined, const char *method) {
    size_t found = 0;
    size_t readings = 0;
    for (const char *at = joined + 1; *at; at++) {
        if (starts_word(at)) {
            found = (size_t)(at - joined);
            readings++;
        }
    }
    g_autofree char *spaced = g_strdup_printf(" %s ", method ? method : "");
    for (size_t i = 0; i < G_N_ELEMENTS(known_classes); i++) {
        size_t length = strlen(known_classes[i].name);
        if (!g_str_has_prefix(joined, known_classes[i].name) || !may_start_type(joined[length]))
            continue;
        if (strstr(known_classes[i].methods, spaced))
            return length;
        readings += !starts_word(joined + length);
    }
    return readings == 1 ? found : 0;
}

bool is_known_method(const char *name) {
    g_autofree char *spaced = g_strdup_printf(" %s ", name);
    for (size_t i = 0; i < G_N_ELEMENTS(known_classes); i++) {
        if (strstr(known_classes[i].methods, spaced))
            return true;
    }
    return false;
}

char *class_method_at(const char *class_name, size_t index) {
    for (size_t i = 0; i < G_N_ELEMENTS(known_classes); i++) {
        const KnownClass *class = &known_classes[i];
        if (strcmp(class->name, class_name) != 0 || !class->first_field ||
            index + 1 < class->first_field)
            continue;
        g_auto(GStrv) methods = g_strsplit(class->methods + 1, " ", -1);
        size_t position = index + 1 - class->first_field;
        return position + 1 < g_strv_length(methods) ? g_strdup(methods[position]) : NULL;
    }
    return NULL;
}

char *spell_instance(const char *joined, const char *method) {
    size_t length = *joined ? class_length(joined, method) : 0;
    return length ? g_strdup_printf("%.*s %s", (int)length, joined, joined + length)
                  : g_strdup(joined);
}
