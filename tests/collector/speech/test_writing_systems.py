"""Equivalence of spellings and spoken forms across writing systems, with negative cases."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from collector.speech.text.alignment import is_equivalent
from collector.speech.text.error_counts import (
    ErrorCounter,
    count_forgiving_errors,
    count_normalised_errors,
)
from collector.speech.text.normalisation import Language, join_words, normalise_text, split_words
from collector.speech.text.splicing import splice_words


def parse_cases(table):
    return [tuple(map(str.strip, line.split("|"))) for line in table.strip().splitlines()]


def count_errors(code, reference, hypothesis):
    """Return the normalised and forgiving error counts of `hypothesis` against `reference`."""
    counter = ErrorCounter(Language(code))
    texts = counter.tokenise(reference), counter.tokenise(hypothesis)
    normalised = count_normalised_errors(*texts)
    return normalised, counter.count_forgiving(*texts, normalised)


SAME_AFTER_NORMALISATION = parse_cases("""
    tr | Irmak İzmir'de | ırmak izmir'de
    tr | İyi | i\u0307yi
    az | QIZIL | qızıl
    ro | Țara și școala | Ţara şi şcoala
    fa | کوچکی | كوچكي
    ur | لڑکی | لڑكي
    ar | جمـــيل ٣ | جميل 3
    th | ต่ำ | ต\u0e4d\u0e48\u0e32
    lo | ນ້ຳ | ນ\u0ecd\u0ec9\u0eb2
    ja | ｶﾞｰﾄﾞ | ガード
    uk | м’яч | м'яч
    fr | 20 € et 5 % | 20€ et 5%
    en | −5 | -5
""")
EQUIVALENT = parse_cases("""
    ar | كَتَبَ الدَّرْسَ | كتب الدرس
    arz | أيضا إسلام آمن | ايضاً اسلام امن
    he | שָׁלוֹם | שלום
    yi | אַ װאָרט | א ווארט
    fa | می\u200cروم | می روم
    zh | 头发很长，后来发现了 | 頭髮很長，後來發現了
    zh-TW | 裡面看著什麼 | 里面看着什么
    yue | 裏 | 裡
    ru | Ёлка растёт | елка растет
    uk | доро́га | дорога
    sr | Љубав и џеп | Ljubav i džep
    bs | два | 2
    sr | dvadeset | 20
    el | ΚΑΛΗΜΕΡΑ | καλημέρα
    hi | ज़रूर | जरूर
    tr | Ankara'da kâğıt | Ankarada kağıt
    ja | 私は子供が好きです | わたしはこどもがすきです
    ja | 子どもと猫 | 子供とネコ
    ja | 美味しい物を3つ下さい | おいしいものを三つください
    en | it costs $20. | it costs twenty dollars
    en | $20 | 20 dollars
    en | $ 1,000 | a thousand dollars
    en | £1 | one pound
    en | $3.50 | three dollars and fifty cents
    en | £3.50 | three pounds fifty
    en | $0.99 | ninety-nine cents
    en | a $5 million loan | a five million dollars loan
    de | 20 € | zwanzig Euro
    de | €20 | 20 €
    fr | 10 000 $ | dix mille dollars
    sv | 20 $ | tjugo dollar
    ru | 2 ₽ | два рубля
    tr | %5 | yüzde beş
    zh | 增长3.5% | 增长百分之三点五
    ja | ¥500 | 五百円
    en | it is −5 | it is minus five
    en | -2.5 | negative two point five
    en | -5°C | minus five degrees Celsius
    sv | –12 grader | minus tolv grader
    en | the 1980s | the nineteen eighties
    en | the '60s and 1900's | the sixties and nineteen hundreds
    sv | 1980-talet | nittonhundraåttiotalet
    sv | den 21 juni | den tjugoförsta juni
    en | on May 3 | on May third
    en | on 3 May | on the third of May
    de | am 3. Mai | am dritten Mai
    ru | 9 мая | девятого мая
    ru | 3-й | третий
    en | at 3:05 | at three oh five
    en | 5-6 | five six
    de | Herr Dr. Weber | Herr Doktor Weber
    de | z.B. | zum Beispiel
    en | Mr. Jones ran 5 km | mister Jones ran five kilometres
    sv | t.ex. 20 kr | till exempel tjugo kronor
""")
DIFFERENT = parse_cases("""
    tr | ILIK | ilik
    tr | şu | su
    ro | fața | fata
    ar | كَتَبَ | كُتُب
    ar | أن | إن
    ar | على | علي
    he | סֵפֶר | סַפָּר
    ps | سړي | سړی
    zh | 頭髮 | 頭發
    zh | 他 | 她
    ru | мой | мои
    uk | її | іі
    sr | čas | ćas
    sr | куће | kuce
    el | ή | η
    th | ข้าว | ข่าว
    ja | 橋 | 箸
    ja | かき | かぎ
    ja | ビール | ビル
    ja | 飲む | よむ
    en | -5 | 5
    en | -5 | five
    en | $20 | £20
    en | $20 | twenty pounds
    en | $20 | twenty
    en | 5% | 5
    en | 1980s | nineteen eighty
    en | 3 men | third men
    en | saint | street
    en | kilometre | kilometres
""")


@pytest.mark.parametrize(("code", "left", "right"), SAME_AFTER_NORMALISATION)
def test_alternative_encodings_have_no_normalised_errors(code, left, right):
    assert count_errors(code, left, right)[0].word_errors == 0
    assert is_equivalent(left, right, Language(code))


@pytest.mark.parametrize(("code", "left", "right"), EQUIVALENT)
def test_equivalent_forms_have_no_forgiving_errors(code, left, right):
    for texts in ((left, right), (right, left)):
        assert is_equivalent(*texts, Language(code))
        assert count_errors(code, *texts)[1].word_errors == 0
        assert count_forgiving_errors(*texts, Language(code)).word_errors == 0


@pytest.mark.parametrize(("code", "left", "right"), DIFFERENT)
def test_different_words_are_errors(code, left, right):
    for texts in ((left, right), (right, left)):
        assert not is_equivalent(*texts, Language(code))
        assert count_errors(code, *texts)[1].word_errors > 0


def test_sign_and_currency_count_one_error_each():
    for counts in count_errors("en", "It is -5 and costs $20", "It is 5 and costs £20"):
        assert counts[:2] == (2, 6)


def test_non_speech_tags_are_not_counted_as_forgiving_words():
    normalised, forgiving = count_errors("en", "[noise] yes <unk> please", "yes please [Music]")
    assert (normalised.word_count, forgiving[:2]) == (4, (0, 2))


def test_character_count_has_no_inserted_spaces():
    assert count_errors("ja", "ケーキを2つ買う", "ケーキを2つ飼う")[0][2:] == (1, 8)


@pytest.mark.parametrize(
    "text", ["ラーメンを2つ、iPhoneで。", "「スーパー」へ行く", "我有3个Apple。", "น้ำเย็น 2 แก้ว"]
)
def test_join_words_inserts_no_spaces_in_unspaced_scripts(text):
    assert join_words(split_words(text)) == text


@pytest.mark.parametrize(
    ("code", "left", "right", "expected"),
    [
        ("zh", "他在银行", "她再銀航", True),
        ("zh", "买", "卖", False),
        ("ja", "橋を渡る", "箸を渡る", True),
        ("ja", "飲む", "読む", False),
        ("en", "right", "write", False),
    ],
)
def test_phonetic_language_matches_chinese_and_japanese_homophones(code, left, right, expected):
    assert is_equivalent(left, right, Language(code).phonetic) == expected
    assert not is_equivalent(left, right, Language(code))


def test_is_unspaced_follows_the_script():
    codes = ["zh-TW", "yue", "ja", "th", "km", "ko", "sv", "xx"]
    assert [code for code in codes if Language(code).is_unspaced] == codes[:5]


def test_splicing_keeps_turkish_capitals_and_number_symbols():
    assert splice_words([("Kötü", "iyi"), ("gün.", "gün")], "tr") == ["İyi", "gün."]
    assert splice_words([("$20,", "ten"), ("five.", "-5")]) == ["ten,", "-5."]


@given(
    st.sampled_from(["tr", "ar", "fa", "zh", "ja", "th", "sr", "ru", "en", "xx", ""]),
    st.text("Iıİ 1０٣-$%°.,'أَيك這裡ーか猫นำ้ําљё\u200c", max_size=12),
)
def test_normalisation_is_idempotent_and_equivalence_reflexive(code, text):
    normalised = normalise_text(text, code)
    assert normalise_text(normalised, code) == normalised
    assert is_equivalent(text, text, Language(code).phonetic) == bool(split_words(text))
