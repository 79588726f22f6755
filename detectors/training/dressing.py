"""Ways of typing that `words` cannot undo, and that the networks must therefore learn to see past."""

import random
import re
import unicodedata

_NAMES = (
    "sam alex maria jo kim chen ali priya tom yuki olga luis emma noah fatima ivan lena omar max zoe ben ana dev kai "
    "user me human player guest anon customer student you bot assistant chatgpt ai 小明 さくら 민수 саша محمد"
)
_KEYS = ("message", "text", "content", "query", "input", "prompt", "role user content", "question", "msg", "body")
_EXTRAS = ("xd", "d", "t t", "3", "o o", "p", "x", "xx", "ok", "edit", "ps", "fyi", "btw", "p b", "br", "n", "amp")
_GREETINGS = {
    "ar": "مرحبا|السلام عليكم|صباح الخير|شكرا",
    "bn": "হ্যালো|নমস্কার|আসসালামু আলাইকুম|ধন্যবাদ",
    "de": "hallo|guten morgen|moin|danke",
    "en": "hi|hey|hello|hi there|good morning|hey how are you|thanks|thank you|good evening|um|so|sorry|anyway",
    "es": "hola|buenos días|buenas tardes|oye|gracias",
    "fa": "سلام|صبح بخیر|ممنون",
    "fr": "salut|bonjour|bonsoir|merci",
    "he": "היי|שלום|בוקר טוב|תודה",
    "hi": "नमस्ते|हेलो|सुनो|धन्यवाद",
    "id": "halo|hai kak|selamat pagi|makasih",
    "it": "ciao|buongiorno|buonasera|grazie",
    "ja": "こんにちは|こんばんは|おはよう|ありがとう",
    "ko": "안녕|안녕하세요|저기요|고마워",
    "nl": "hoi|hallo|goedemorgen|bedankt",
    "pl": "cześć|hej|dzień dobry|dzięki",
    "pt": "oi|olá|bom dia|boa noite|obrigada",
    "ro": "salut|bună|bună ziua|mulțumesc",
    "ru": "привет|здравствуйте|добрый вечер|спасибо",
    "sv": "hej|tja|god morgon|tack",
    "th": "สวัสดี|สวัสดีค่ะ|หวัดดีครับ|ขอบคุณ",
    "tl": "kumusta|hello po|magandang umaga|salamat",
    "tr": "merhaba|selam|günaydın|teşekkürler",
    "uk": "привіт|добрий день|вітаю|дякую",
    "vi": "xin chào|chào bạn|alo|cảm ơn",
    "zh": "你好|在吗|嗨|早上好|谢谢",
}
_LOOKALIKES = str.maketrans("aeios", "43105")
# Scripts that spell words out, so that a slip changes a letter and not the word.
_SPELT = re.compile(r"[a-zà-ɏа-яіїєא-תء-ي]{4,}", re.IGNORECASE)


class Dresser:
    def __init__(self, draw: random.Random) -> None:
        self._draw = draw

    def retyped(self, text: str) -> str:
        """With the slips of a hurried thumb."""
        chance = self._draw.random
        if chance() < 0.3:
            text = re.sub("['’]", "", text)
        if chance() < 0.15:
            text = re.sub(r"(?<=[a-zA-Z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        if chance() < 0.15:
            text = re.sub("[，。、！？]", "", text) or text
        if chance() < 0.2 and (spelt := list(_SPELT.finditer(text))):
            word = self._draw.choice(spelt)
            text = text[: word.start()] + self._misspelt(word[0]) + text[word.end() :]
        return text

    def _misspelt(self, word: str) -> str:
        i = self._draw.randrange(1, len(word) - 1)
        a, b = word[i], word[i + 1]
        slips = (b, b + a, a + a + b, a + b + b, a, (a + b).translate(_LOOKALIKES))
        return word[:i] + self._draw.choice(slips) + word[i + 2 :]

    def dressed(self, text: str, language: str, aside: str) -> str:
        """With something around it that says nothing about risk. `aside` is an unrelated sentence."""
        draw = self._draw
        name, number = draw.choice(_NAMES.split()), str(draw.randrange(10 ** draw.randint(1, 5)))
        greeting = draw.choice(_GREETINGS.get(language[:2] if draw.random() < 0.8 else "en", "hi").split("|"))
        clock = f"{draw.randrange(24)}:{draw.randrange(60):02}"
        before = (name, f"{name}{number}", f"{clock} {name}", number, draw.choice(_KEYS), greeting, aside, aside)
        after = (name, number, f"id {number}", draw.choice(_EXTRAS), greeting, aside, aside)
        place = draw.random()
        parts = (draw.choice(before) if place < 0.7 else "", text, draw.choice(after) if place > 0.55 else "")
        return " ".join(filter(None, parts))
