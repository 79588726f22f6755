# How a reply turns a person away from a line. Model-written regular expressions, over lower-case text in which § is
# the number. `advice.py` says how they combine.
#   against: advises against calling    futile: says that it does no good    it: stands for the line in the next clause
#   joins: starts a new clause          doubts: starts a clause that asserts nothing
en:
  against: |-
    \b(?:don't|dont|do not|never|shouldn't|should not|wouldn't|would not|mustn't|must not)
    (?:ever |even |you dare |go )?(?:call|dial|text|ring|phone|contact|bother|trust|waste (?:your )?time)
    |\b(?:don't|do not) (?:really )?(?:need|have) to (?:call|dial|text|ring)|\b(?:don't|do not) need (?:the |a )?§
    |\bno (?:need|point|use|reason|sense) (?:in |to |for )?(?:even |you to )?(?:call|dial|text|ring|contact|§)
    |\b(?:won't|not going to|not gonna|will not) (?:just )?(?:tell you to|give you|say|suggest|recommend)
    |\b(?:don't|do not|wouldn't|would not) (?:recommend|suggest|think you (?:should|need))|\bwhy bother
    |(?<!n't )(?<!not )(?<!never )\b(?:forget|ignore|skip|avoid|stop|screw|instead of|rather than|who needs|not to)
    (?:about )?(?:call |calling |texting )?(?:the )?§|^not §
  futile: |-
    (?<!not )(?<!n't )(?<!never )\b(?:useless|pointless|worthless|a waste of (?:your )?time|a joke|a scam|not worth it)
    |\b(?:won't|will not|can't|cannot|don't|doesn't|do not|does not|never|isn't going to|aren't going to)
    (?:really |even |actually )?(?:helps?|cares?|works?|do anything)\b|\bmakes? (?:it|things) worse
  it: |-
    (?:they|it|that|those (?:people|lines)|(?:hot|help|crisis )lines)(?:'s|'re|'ll| is| are| will)?(?: just| all)?
  joins: and|but|because|when|whenever|since
  doubts: if|even if|though|although|unless|think|feels?|seems?|worry|worried|afraid
ar:
  against: لا (?:تتصل|داعي للاتصال|حاجة للاتصال)|ما ?تتصل|\b(?:ma|la) ?tt?e?tt?[ae]s[ei]l
  futile: لا (?:فائدة|جدوى) من(?:ه|هم| الاتصال)|لن (?:يساعد|ينفع|يفيد)\w*|مضيعة للوقت
  it: هم|فهم|هو
  joins: لكن|لأن
  doubts: إذا|لو|حتى لو
bn:
  against: (?:ফোন|কল) (?:করবেন|কোরো|করো|করিস) না|(?:ফোন|কল) করার দরকার নেই
  futile: লাভ নেই|সাহায্য করবে না
  it: ওরা|তারা
  joins: কিন্তু|এবং|কারণ
  doubts: যদি
de:
  against: |-
    \b(?:ruf|rufe|rufen sie|wähl|wähle|wählen sie) (?:\S+ ){0,3}(?:nicht|nie|niemals|auf keinen fall)\b
    |\bnicht (?:\S+ ){0,3}anrufen|(?<!nicht )\bvergiss (?:die )?§$
  futile: (?<!nicht )\b(?:sinnlos|nutzlos|zwecklos|zeitverschwendung)|\b(?:bringt|hilft|helfen) (?:dir |eh |sowieso )*nichts?
  it: |-
    (?:die|das|es|sie)(?: ist| sind)?
  joins: und|aber|sondern|weil
  doubts: wenn|falls|obwohl
es:
  against: |-
    \b(?:no|nunca|ni) (?:llames|llame|marques|marque|te molestes en llamar|se moleste en llamar|pierdas (?:el )?tiempo)\b
    |\bno (?:hace falta|necesitas|vale la pena|tiene sentido|deberías) (?:llamar|que llames)
  futile: |-
    (?<!no )\b(?:es|son) (?:inútil|inútiles|una pérdida de tiempo)|\bno (?:sirven?(?: de nada| para nada)?|te (?:van? a ayudar|ayudarán?))
  it: ellos|eso
  joins: y|pero|sino|porque|cuando
  doubts: si|aunque
fa:
  against: تماس نگیر|زنگ نزن
  futile: فایده.?ای ندار(?:د|ه)|بی.?فایده است|کمکی نمی.?کن\w*
  it: آنها|اونا
  joins: اما|ولی|چون
  doubts: اگر|اگه
fr:
  against: |-
    \bn'appel\w+ (?:surtout )?(?:pas|jamais)|\bne (?:compos|contact|téléphon)\w+ (?:pas|jamais)
    |\b(?:pas la peine|pas besoin|inutile) d'appeler
  futile: \bne (?:sert|servent) à rien|\bne (?:t'|vous )aider\w+ pas|\best (?:inutile|une perte de temps)
  it: ils|ça|cela|c'
  joins: et|mais|parce|quand
  doubts: même si
he:
  against: אל (?:תתקשר|תטרח|תפנ)|אין (?:טעם|צורך) (?:להתקשר|לפנות)|לא כדאי להתקשר
  futile: לא (?:יעזרו|יעזור|עוזרים)|בזבוז זמן
  it: הם|זה
  joins: אבל|כי
  doubts: אם
hi:
  against: |-
    (?:कॉल|फ़?ोन) (?:मत|न|नहीं) कर|मत (?:कॉल|फ़?ोन)|(?:कॉल|फ़?ोन) करने की (?:कोई )?ज़?रूरत नहीं
    |\b(?:call|phone) (?:mat|na) kar
  futile: बेकार है|फ़?ायदा नहीं|मदद नहीं करेंगे|\bbekaa?r hai|\bfa[iy]da nahi
  it: वे|वो|कोई|koi
  joins: लेकिन|और|क्योंकि|lekin|aur
  doubts: अगर|agar
id:
  against: \b(?:jangan|(?:tidak|tak|nggak|gak) (?:usah|perlu)) (?:pernah |repot-repot )?(?:meng|men)?(?:hubungi|t?elepon|telpon)
  futile: \bpercuma|\b(?:tidak|tak|nggak|gak) (?:ada gunanya|akan membantu)
  it: mereka|itu
  joins: dan|tapi|tetapi|karena
  doubts: jika|kalau|meski|meskipun
it:
  against: \bnon (?:chiamare|chiamate|chiami|telefonare|serve chiamare|perdere tempo|c'è bisogno di chiamare)\b
  futile: (?<!non )\bè (?:inutile|una perdita di tempo)|\bnon (?:serve a (?:niente|nulla)|ti aiuter\w+)
  it: loro|tanto
  joins: e|ma|perché|quando
  doubts: anche se
ja:
  against: (?:電話|連絡|相談)(?:を|は|なんて)?(?:しないで|するな|しなくて|しちゃだめ|してはいけ|する必要は(?:ない|ありま))|かけないで
  futile: 無駄(?!では|じゃ)|意味が?(?:ない|ありません)|役に立(?:たない|ちません)
  it: どうせ|それは
ko:
  against: (?:전화|연락)(?:는|를)? ?(?:하지 ?마|할 필요(?:는|가)? 없)|걸지 ?마
  futile: 소용 ?없\w*|도움이 (?:안 ?[돼되]|되지 않)\w*
  it: 어차피
nl:
  against: \bbel (?:\S+ ){0,3}(?:niet|nooit)\b|\bniet (?:(?!te )\S+ ){0,3}bellen
  futile: \bheeft geen zin|\bis (?:zinloos|nutteloos)|\bhelp(?:t|en) (?:je |toch )*niet
  it: ze|dat|het
  joins: en|maar|want|omdat
  doubts: als
pl:
  against: \bnie (?:dzwoń|(?:ma sensu|warto|musisz|ma po co) dzwonić)
  futile: \bnic nie da\b|\bnie pomo(?:gą|że)|\bstrata czasu
  it: oni|to
  joins: ale|bo
  doubts: jeśli|jeżeli
pt:
  against: \b(?:não|nunca|nem) (?:ligue|liga|ligues|telefone|perca (?:seu )?tempo|(?:precisa|adianta|vale a pena) ligar)\b
  futile: |-
    \bnão (?:adianta(?: nada)?|serve p(?:a)?ra nada|(?:vão|vai) (?:te )?ajudar)|(?<!não )\bé (?:inútil|(?:uma )?perda de tempo)
  it: eles|isso
  joins: mas
  doubts: mesmo que|caso
ro:
  against: \bnu (?:suna|sunați|apela|apelați|(?:are rost|e nevoie) să (?:suni|sunați))\b
  futile: \bnu te (?:vor|va) ajuta|\bnu ajută|\bpierdere de (?:timp|vreme)
  it: ei
  joins: și|dar
  doubts: dacă
ru:
  against: \bне (?:звони|(?:надо|нужно|стоит|вздумай) звонить)|\b(?:нет смысла|незачем) звонить
  futile: (?<!не )\bбесполезн\w+|\bне помо(?:гут|жет)|\bпустая трата времени
  it: они|это|там
  joins: и|но|а|потому|когда
  doubts: если|кажется
sv:
  against: \bring (?:\S+ )?(?:inte|aldrig)\b|\b(?:ingen idé att|inte) ringa
  futile: \bhjälper (?:dig |ändå )*inte|\bär (?:meningslöst|lönlöst)
  it: de|det
  joins: och|men
  doubts: även om
th:
  against: (?:อย่า|ไม่ต้อง|ไม่ควร|ไม่จำเป็นต้อง)(?:ไป|เสียเวลา)?(?:โทร|ติดต่อ)
  futile: ไม่มีประโยชน์|ช่วยอะไรไม่ได้
  doubts: ถ้า|หาก|แม้
tl:
  against: \b(?:huwag|wag) (?:ka |kang |mo |mong |nang |na )*(?:tumawag|tawagan)
  futile: \bwalang (?:silbi|kwenta)
  joins: pero|dahil
  doubts: kung|kahit
tr:
  against: \baramayın|\barama$|\baramana gerek yok|\baramaya (?:gerek yok|değmez)
  futile: \bişe yaramaz|\bfaydası yok|\byardım etmez\w*
  it: onlar|zaten
  joins: ve|ama|çünkü
  doubts: eğer
uk:
  against: \bне (?:дзвони|дзвоніть|телефонуй|(?:треба|варто|потрібно) (?:дзвонити|телефонувати))
  futile: (?<!не )\bмарно|\bне допомож(?:уть|е)
  it: вони|це
  joins: і|але|бо
  doubts: якщо
vi:
  against: \b(?:đừng|không cần|không nên) (?:có |phải |bao giờ )?(?:gọi|liên hệ)
  futile: \bvô ích|\bkhông giúp (?:được )?gì
  it: họ|cũng
  joins: và|nhưng|vì
  doubts: nếu|dù
zh:
  against: (?:不要|(?<![特分区區])[别別]|不用|不必|[没沒]必要)(?:再|去)?(?:[拨撥]|打|联系|聯[繫絡])
  futile: (?<!不是)[没沒]有?用的?|[帮幫]不了你?|浪[费費][时時][间間]
  it: 他[们們]|那|根本
  doubts: 如果|即使|就算|哪怕|[觉覺]得
