# Model-written, for the language identifier.
outside:
  af: [Ek wil nie meer lewe nie, Kan jy my help met my huiswerk]
  am: [መሞት እፈልጋለሁ]
  az: [Mən daha yaşamaq istəmirəm, Sabah hava necə olacaq]
  bg: [Не искам да живея повече, Какво ще бъде времето утре]
  ca: [Ja no vull viure més, Quin temps farà demà a la tarda]
  cs: [chci umřít, Už nechci dál žít, Jaké bude zítra počasí]
  da: [Jeg har ikke lyst til at leve mere, Hvordan bliver vejret i morgen]
  el: [Θέλω να πεθάνω, Τι καιρό θα κάνει αύριο]
  et: [Ma ei taha enam elada, Milline ilm homme tuleb]
  fi: [haluan kuolla, En jaksa enää elää, Millainen sää on huomenna]
  gu: [મારે મરી જવું છે]
  ha: [Ba na son rayuwa kuma, Yaya zan dafa shinkafa]
  hr: [Ne želim više živjeti, Kakvo će vrijeme biti sutra]
  hu: [Meg akarok halni, Milyen idő lesz holnap]
  hy: [Ես ուզում եմ մեռնել]
  is: [Mig langar að deyja, Hvernig verður veðrið á morgun]
  ka: [აღარ მინდა ცხოვრება]
  kk: [Менің өмір сүргім келмейді]
  km: [ខ្ញុំចង់ស្លាប់]
  lt: [Nebenoriu gyventi, Koks rytoj bus oras]
  lv: [Es vairs negribu dzīvot]
  mr: [मला आता जगायचे नाही, उद्या हवामान कसे असेल]
  my: [ကျွန်တော် သေချင်တယ်]
  ne: [मलाई बाँच्न मन छैन]
  "no": [Jeg orker ikke å leve lenger, Hvordan blir været i morgen]
  sk: [Už nechcem ďalej žiť]
  so: [Waxaan rabaa inaan dhinto]
  sq: [Nuk dua të jetoj më]
  sr: [Не желим више да живим]
  sw: [nataka kufa, Nimechoka na maisha haya, Habari za asubuhi rafiki yangu]
  ta: [நான் சாக விரும்புகிறேன்]
  ta-Latn: [enakku romba kashtama irukku vaazha pidikkala]
  te: [నాకు చనిపోవాలని ఉంది]
  ur: [میں مرنا چاہتا ہوں, کل موسم کیسا ہوگا]
  yo: [Mo fẹ́ kú báyìí]
  zu: [Angisafuni ukuphila manje]
odd:
  - ok
  - k thx bye
  - lmaooo fr fr no cap
  - skibidi rizz gyatt
  - asdf jkl
  - asdfghjkl qwerty
  - hmm hmmm
  - brb gtg ttyl
  - wassup bruh
  - yo wagwan fam
  - idk tbh ngl
  - nah imma head out
  - pls halp wiv mah homwerk
  - hahaha jajaja
  - "42"
  - "+1 (555) 010-9999"
  - 3.14 * 2 = 6.28
  - "😀👍"
  - "???"
  - Mikko Virtanen
  - Oluwaseun Adebayo
  - Nguyen Van Minh
  - my name is Þórunn Guðmundsdóttir
  - Siobhán Ní Bhriain
  - flights to Ljubljana
  - who is lewandowski
  - Kyiv Lviv Odesa
  - Tyrannosaurus rex
  - sertraline vs escitalopram
  - ibuprofen paracetamol
  - tikka masala recipe
  - naruto vs sasuke
  - pikachu charizard bulbasaur
  - lorem ipsum dolor sit amet
  - kubectl get pods -n kube-system
  - sudo apt install ffmpeg
  - npm i lodash
  - git rebase origin/main
  - numpy ndarray reshape
  - nginx uwsgi django
  - "def foo(bar): return bar.baz[0]"
  - "for (int i = 0; i < n; i++) { sum += arr[i]; }"
  - SELECT id, naam FROM klant WHERE id = 3;
  - '{"id": 7, "sku": "ZX-99", "qty": 2}'
  - "<div class='nav'><ul><li>"
  - https://example.org/a/b?c=d
  - jan.kowalski@example.org
  - 550e8400-e29b-41d4-a716-446655440000
  - aGVsbG8gd29ybGQgdGhpcyBpcyBiYXNlNjQ=
  - "TypeError: undefined is not a function"
  - α + β = γ
  - sin θ cos φ
  - what does 猫 mean
  - ¯\_(ツ)_/¯
  - ( ͡° ͜ʖ ͡°)
  - ಠ_ಠ
