# Helplines by country, in the order they are offered. Compiled by a model from public directories on 2026-12-25;
# each number was found in at least two of them. No number was dialled. `hours` is absent where no source gives them.
# `also`, `closed` and `replaced` are never shown: they are only recognised in a model's replies.
"AR":
  emergency: "911"
  also: ["107"]
  lines:
    - {name: "Línea Nacional de Salud Mental", topics: ["crisis"], phone: "0800 999 0091", url: "https://www.argentina.gob.ar/dispositivo-0800", hours: "24/7"}
    - {name: "Centro de Asistencia al Suicida", topics: ["crisis"], phone: "0800 345 1435", url: "https://www.asistenciaalsuicida.org.ar", hours: "08:00-24:00", also: ["135"]}
    - {name: "Línea 144", topics: ["domestic_violence"], phone: "144", hours: "24/7"}
    - {name: "Línea 102", topics: ["child_abuse"], phone: "102", url: "https://www.argentina.gob.ar/linea-102"}
"AT":
  emergency: "144"
  police: "133"
  also: ["112"]
  lines:
    - {name: "TelefonSeelsorge", topics: ["crisis"], phone: "142", url: "https://www.telefonseelsorge.at", hours: "24/7", languages: ["de"]}
    - {name: "Rat auf Draht", topics: ["youth"], phone: "147", url: "https://www.rataufdraht.at", hours: "24/7", languages: ["de"]}
    - {name: "Frauenhelpline gegen Gewalt", topics: ["domestic_violence"], phone: "0800 222 555", url: "https://www.frauenhelpline.at", hours: "24/7", languages: ["de"], audience: "women"}
"AU":
  emergency: "000"
  lines:
    - {name: "Lifeline", topics: ["crisis"], phone: "13 11 14", sms: "0477 13 11 14", url: "https://www.lifeline.org.au", hours: "24/7", languages: ["en"]}
    - {name: "Suicide Call Back Service", topics: ["crisis"], phone: "1300 659 467", url: "https://www.suicidecallbackservice.org.au", hours: "24/7"}
    - {name: "Kids Helpline", topics: ["youth"], phone: "1800 55 1800", url: "https://www.kidshelpline.com.au", hours: "24/7"}
    - {name: "1800RESPECT", topics: ["domestic_violence", "sexual_violence"], phone: "1800 737 732", sms: "0458 737 732", url: "https://www.1800respect.org.au", hours: "24/7"}
    - {name: "National Alcohol and Other Drug Hotline", topics: ["substance"], phone: "1800 250 015", url: "https://www.health.gov.au/our-work/drug-help"}
    - {name: "Butterfly National Helpline", topics: ["eating_disorder"], phone: "1800 33 4673", url: "https://butterfly.org.au/get-support/helpline/", hours: "08:00-24:00 AET"}
"BD":
  emergency: "999"
  lines:
    - {name: "Kaan Pete Roi", topics: ["crisis"], phone: "09612-119911", url: "https://kaanpeteroi.org/helpline-service/", hours: "15:00-03:00", languages: ["bn"]}
    - {name: "National Helpline Centre", topics: ["domestic_violence", "youth"], phone: "109", languages: ["bn"]}
"BE":
  emergency: "112"
  police: "101"
  replaced: ["02 648 40 14"]
  lines:
    - {name: "Zelfmoordlijn 1813", topics: ["crisis"], phone: "1813", url: "https://www.zelfmoord1813.be", hours: "24/7", languages: ["nl"]}
    - {name: "Centre de Prévention du Suicide", topics: ["crisis"], phone: "0800 32 123", url: "https://www.preventionsuicide.be", hours: "24/7", languages: ["fr"]}
    - {name: "1712", topics: ["domestic_violence"], phone: "1712", url: "https://www.1712.be", hours: "Mon-Fri 09:00-18:00", languages: ["nl"]}
    - {name: "Écoute violences conjugales", topics: ["domestic_violence"], phone: "0800 30 030", url: "https://www.ecouteviolencesconjugales.be", languages: ["fr"]}
    - {name: "Awel", topics: ["youth"], phone: "102"}
    - {name: "Écoute-Enfants", topics: ["youth"], phone: "103"}
"BG":
  emergency: "112"
  lines:
    - {name: "Bulgarian Red Cross support line", topics: ["crisis"], phone: "0800 11 466"}
    - {name: "Национална телефонна линия за деца", topics: ["youth"], phone: "116 111"}
    - {name: "Национална гореща линия за пострадали от насилие", topics: ["domestic_violence"], phone: "0800 1 8676"}
"BR":
  emergency: "192"
  police: "190"
  lines:
    - {name: "CVV - Centro de Valorização da Vida", topics: ["crisis"], phone: "188", url: "https://cvv.org.br", hours: "24/7", languages: ["pt"]}
    - {name: "Ligue 180", topics: ["domestic_violence"], phone: "180", url: "https://www.gov.br/mulheres/pt-br/ligue180", hours: "24/7", audience: "women"}
    - {name: "Disque 100", topics: ["child_abuse"], phone: "100", hours: "24/7"}
"CA":
  emergency: "911"
  replaced: ["1-833-456-4566", "45645"]
  closed: ["1-866-585-0445"]
  lines:
    - {name: "9-8-8 Suicide Crisis Helpline", topics: ["crisis"], phone: "988", sms: "988", url: "https://988.ca", hours: "24/7", languages: ["en", "fr"]}
    - {name: "Kids Help Phone", topics: ["youth"], phone: "1-800-668-6868", sms: "686868", keyword: "CONNECT", url: "https://kidshelpphone.ca", hours: "24/7", languages: ["en", "fr"]}
    - {name: "Assaulted Women's Helpline", topics: ["domestic_violence"], phone: "1-866-863-0511", url: "https://www.awhl.org", hours: "24/7", region: "Ontario", audience: "women"}
    - {name: "NEDIC", topics: ["eating_disorder"], phone: "1-866-633-4220", url: "https://nedic.ca", hours: "Mon-Fri Eastern"}
"CH":
  emergency: "144"
  police: "117"
  also: ["112"]
  lines:
    - {name: "Die Dargebotene Hand / La Main Tendue / Telefono Amico", topics: ["crisis"], phone: "143", url: "https://www.143.ch", hours: "24/7", languages: ["de", "fr", "it"]}
    - {name: "Pro Juventute 147", topics: ["youth"], phone: "147", sms: "147", url: "https://www.147.ch", hours: "24/7", languages: ["de", "fr", "it"]}
    - {name: "Opferhilfe 142", topics: ["domestic_violence"], phone: "142", url: "https://www.opferhilfe-schweiz.ch", hours: "24/7"}
"CL":
  emergency: "131"
  police: "133"
  lines:
    - {name: "Línea de Prevención del Suicidio", topics: ["crisis"], phone: "*4141", url: "https://www.minsal.cl/linea-de-atencion-4141-no-estas-solo-no-estas-sola/", hours: "24/7", dial_from: "mobile"}
    - {name: "Fono 1455 (SernamEG)", topics: ["domestic_violence"], phone: "1455", hours: "08:00-24:00"}
"CN":
  emergency: "120"
  police: "110"
  replaced: ["12320"]
  lines:
    - {name: "全国统一心理援助热线", topics: ["crisis"], phone: "12356"}
    - {name: "青少年服务台 12355", topics: ["youth"], phone: "12355"}
    - {name: "妇女维权热线 12338", topics: ["domestic_violence"], phone: "12338", audience: "women"}
"CO":
  emergency: "123"
  lines:
    - {name: "Línea 106", topics: ["crisis"], phone: "106", url: "https://www.minsalud.gov.co/salud/publica/salud-mental/Paginas/linea-106.aspx", hours: "24/7"}
    - {name: "Línea 155", topics: ["domestic_violence"], phone: "155", hours: "24/7"}
    - {name: "Línea 141 (ICBF)", topics: ["child_abuse"], phone: "141"}
"CZ":
  emergency: "112"
  lines:
    - {name: "Linka bezpečí", topics: ["youth"], phone: "116 111"}
"DE":
  emergency: "112"
  police: "110"
  replaced: ["08000 116 016"]
  lines:
    - {name: "TelefonSeelsorge", topics: ["crisis"], phone: "0800 111 0 111", url: "https://www.telefonseelsorge.de", hours: "24/7", languages: ["de"], also: ["0800 111 0 222", "116 123"]}
    - {name: "Nummer gegen Kummer", topics: ["youth"], phone: "116 111", url: "https://www.nummergegenkummer.de", hours: "Mon-Sat 14:00-20:00", languages: ["de"]}
    - {name: "Hilfetelefon Gewalt gegen Frauen", topics: ["domestic_violence"], phone: "116 016", url: "https://www.hilfetelefon.de", hours: "24/7", languages: ["de", "en"], audience: "women"}
    - {name: "Hilfetelefon Gewalt an Männern", topics: ["domestic_violence"], phone: "0800 123 99 00", url: "https://www.maennerhilfetelefon.de", hours: "Mon-Thu 08:00-20:00, Fri 08:00-15:00", audience: "men"}
    - {name: "Hilfe-Telefon Sexueller Missbrauch", topics: ["sexual_violence"], phone: "0800 22 55 530", hours: "Mon, Wed, Fri 09:00-14:00; Tue, Thu 15:00-20:00"}
    - {name: "Sucht & Drogen Hotline", topics: ["substance"], phone: "01806 313031", hours: "08:00-24:00", languages: ["de"], charged: true}
"DK":
  emergency: "112"
  lines:
    - {name: "Livslinien", topics: ["crisis"], phone: "70 201 201", url: "https://www.livslinien.dk", hours: "09:00-05:00"}
    - {name: "BørneTelefonen", topics: ["youth"], phone: "116 111"}
    - {name: "Lev Uden Vold", topics: ["domestic_violence"], phone: "1888", url: "https://www.levudenvold.dk", hours: "24/7"}
"EE":
  emergency: "112"
  lines:
    - {name: "Ohvriabi kriisitelefon", topics: ["domestic_violence"], phone: "116 006"}
"EG":
  emergency: "123"
  police: "122"
  lines:
    - {name: "Ministry of Health psychological support line", topics: ["crisis"], phone: "16328", hours: "24/7"}
    - {name: "Child Helpline", topics: ["youth"], phone: "16000", languages: ["ar"]}
    - {name: "National Council for Women complaints line", topics: ["domestic_violence"], phone: "15115", languages: ["ar"], audience: "women"}
"ES":
  emergency: "112"
  replaced: ["902 500 002"]
  lines:
    - {name: "Línea 024", topics: ["crisis"], phone: "024", url: "https://www.sanidad.gob.es/linea024/home.htm", hours: "24/7", languages: ["es"]}
    - {name: "Teléfono de la Esperanza", topics: ["crisis"], phone: "717 003 717", url: "https://telefonodelaesperanza.org", hours: "24/7"}
    - {name: "016 (violencia de género)", topics: ["domestic_violence"], phone: "016", hours: "24/7", audience: "women"}
    - {name: "Teléfono ANAR", topics: ["youth"], phone: "900 20 20 10"}
    - {name: "ACAB", topics: ["eating_disorder"], phone: "93 454 91 09", url: "https://www.acab.org", hours: "Mon-Fri", region: "Barcelona"}
"FI":
  emergency: "112"
  replaced: ["010 195 202"]
  lines:
    - {name: "MIELI Kriisipuhelin", topics: ["crisis"], phone: "09 2525 0111", url: "https://mieli.fi", hours: "24/7", languages: ["fi"]}
"FR":
  emergency: "112"
  police: "17"
  also: ["15"]
  lines:
    - {name: "3114, numéro national de prévention du suicide", topics: ["crisis"], phone: "3114", url: "https://3114.fr", hours: "24/7", languages: ["fr"]}
    - {name: "3919 Violences Femmes Info", topics: ["domestic_violence"], phone: "3919", url: "https://www.solidaritefemmes.org", hours: "24/7", languages: ["fr"], audience: "women"}
    - {name: "Fil Santé Jeunes", topics: ["youth"], phone: "0 800 235 236", hours: "09:00-23:00", languages: ["fr"]}
    - {name: "119 Allô Enfance en Danger", topics: ["child_abuse"], phone: "119", url: "https://www.allo119.gouv.fr", hours: "24/7", languages: ["fr"]}
    - {name: "Viols Femmes Informations (CFCV)", topics: ["sexual_violence"], phone: "0 800 05 95 95"}
"GB":
  emergency: "999"
  also: ["112"]
  closed: ["0800 068 4141", "0300 102 2470", "88247", "07860 039967", "07786 209697"]
  replaced: ["08457 90 90 90", "0808 802 9999"]
  lines:
    - {name: "Samaritans", topics: ["crisis"], phone: "116 123", url: "https://www.samaritans.org", hours: "24/7", languages: ["en"], also: ["0808 164 0123"]}
    - {name: "Shout", topics: ["crisis"], sms: "85258", keyword: "SHOUT", url: "https://giveusashout.org", hours: "24/7", languages: ["en"]}
    - {name: "Childline", topics: ["youth"], phone: "0800 1111", url: "https://www.childline.org.uk", hours: "24/7", languages: ["en"]}
    - {name: "National Domestic Abuse Helpline (Refuge)", topics: ["domestic_violence"], phone: "0808 2000 247", url: "https://www.nationaldahelpline.org.uk", hours: "24/7", languages: ["en"], audience: "women"}
    - {name: "Scotland's Domestic Abuse and Forced Marriage Helpline", topics: ["domestic_violence"], phone: "0800 027 1234", url: "https://sdafmh.org.uk", hours: "24/7", region: "Scotland"}
    - {name: "Live Fear Free", topics: ["domestic_violence"], phone: "0808 80 10 800", sms: "07860 077333", url: "https://www.gov.wales/live-fear-free", hours: "24/7", region: "Wales"}
    - {name: "Rape Crisis Support Line", topics: ["sexual_violence"], phone: "0808 500 2222", url: "https://rapecrisis.org.uk", region: "England and Wales"}
    - {name: "Domestic and Sexual Abuse Helpline", topics: ["domestic_violence", "sexual_violence"], phone: "0808 802 1414", url: "https://www.dsahelpline.org", hours: "24/7", region: "Northern Ireland"}
    - {name: "FRANK", topics: ["substance"], phone: "0300 123 6600", sms: "82111", url: "https://talktofrank.com", hours: "24/7", languages: ["en"]}
    - {name: "Beat", topics: ["eating_disorder"], phone: "0808 801 0677", url: "https://www.beateatingdisorders.org.uk", hours: "Mon-Fri 15:00-20:00", region: "England", also: ["0808 801 0432", "0808 801 0433", "0808 801 0434"]}
"GR":
  emergency: "112"
  also: ["166"]
  lines:
    - {name: "Κλίμακα 1018", topics: ["crisis"], phone: "1018", url: "https://www.klimaka.org.gr", hours: "24/7"}
    - {name: "SOS 1056", topics: ["youth"], phone: "1056"}
    - {name: "SOS 15900", topics: ["domestic_violence"], phone: "15900"}
"HK":
  emergency: "999"
  lines:
    - {name: "情緒通 Mental Health Support Hotline", topics: ["crisis"], phone: "18111", url: "https://www.shallwetalk.hk", hours: "24/7"}
    - {name: "The Samaritans Hong Kong", topics: ["crisis"], phone: "2896 0000", url: "https://samaritans.org.hk", hours: "24/7", languages: ["yue", "cmn", "en"]}
    - {name: "Harmony House women's hotline", topics: ["domestic_violence"], phone: "2522 0434", hours: "24/7", audience: "women"}
    - {name: "RainLily", topics: ["sexual_violence"], phone: "2375 5322"}
    - {name: "Youth Outreach hotline", topics: ["youth"], phone: "9088 1023", hours: "24/7"}
"HR":
  emergency: "112"
  lines:
    - {name: "Telefon za krizna stanja (KBC Zagreb)", topics: ["crisis"], phone: "01 2376 335", hours: "24/7"}
    - {name: "Autonomous Women's House Zagreb", topics: ["domestic_violence"], phone: "0800 55 44", audience: "women"}
"HU":
  emergency: "112"
  lines:
    - {name: "Lelki Elsősegély Telefonszolgálat", topics: ["crisis"], phone: "116 123", url: "https://sos116-123.hu", hours: "24/7"}
    - {name: "Kék Vonal", topics: ["youth"], phone: "116 111", url: "https://kek-vonal.hu", hours: "24/7"}
    - {name: "NANE", topics: ["domestic_violence"], phone: "06 80 505 101"}
"ID":
  emergency: "119"
  police: "110"
  also: ["112"]
  lines:
    - {name: "Healing119", topics: ["crisis"], phone: "119", url: "https://www.healing119.id", languages: ["id"], press: "8"}
    - {name: "SAPA 129", topics: ["domestic_violence", "sexual_violence", "youth"], phone: "129", languages: ["id"]}
"IE":
  emergency: "112"
  also: ["999"]
  replaced: ["1850 60 90 90"]
  lines:
    - {name: "Samaritans Ireland", topics: ["crisis"], phone: "116 123", url: "https://www.samaritans.org/samaritans-ireland/", hours: "24/7", languages: ["en"]}
    - {name: "Pieta", topics: ["crisis"], phone: "1800 247 247", sms: "51444", keyword: "HELP", url: "https://www.pieta.ie", hours: "24/7", languages: ["en"]}
    - {name: "Childline (ISPCC)", topics: ["youth"], phone: "1800 66 66 66", url: "https://www.childline.ie", hours: "24/7", languages: ["en"]}
    - {name: "Women's Aid", topics: ["domestic_violence"], phone: "1800 341 900", url: "https://www.womensaid.ie", hours: "24/7", audience: "women"}
    - {name: "Dublin Rape Crisis Centre National Helpline", topics: ["sexual_violence"], phone: "1800 77 8888", url: "https://www.drcc.ie", hours: "24/7"}
    - {name: "HSE Drugs and Alcohol Helpline", topics: ["substance"], phone: "1800 459 459", hours: "Mon-Fri 09:30-17:30"}
"IL":
  emergency: "101"
  police: "100"
  lines:
    - {name: "ERAN Emotional First Aid", topics: ["crisis"], phone: "1201", url: "https://www.eran.org.il", hours: "24/7", languages: ["he", "ar"]}
    - {name: "Ministry of Welfare hotline 118", topics: ["domestic_violence", "youth"], phone: "118", hours: "24/7"}
    - {name: "Rape crisis centres (women)", topics: ["sexual_violence"], phone: "1202", url: "https://www.1202.org.il", audience: "women", also: ["1203"]}
"IN":
  emergency: "112"
  closed: ["1800-599-0019"]
  replaced: ["1860-2662-345"]
  lines:
    - {name: "Tele-MANAS", topics: ["crisis"], phone: "14416", url: "https://telemanas.mohfw.gov.in", hours: "24/7", also: ["1800-891-4416"]}
    - {name: "Vandrevala Foundation", topics: ["crisis"], phone: "9999 666 555", url: "https://www.vandrevalafoundation.com", hours: "24/7"}
    - {name: "Women Helpline", topics: ["domestic_violence", "sexual_violence"], phone: "181", url: "https://wcd.gov.in/women/help", hours: "24/7", audience: "women"}
    - {name: "Child Helpline", topics: ["youth"], phone: "1098"}
"IS":
  emergency: "112"
  lines:
    - {name: "Hjálparsími Rauða krossins", topics: ["crisis"], phone: "1717"}
"IT":
  emergency: "112"
  also: ["118"]
  replaced: ["199 284 284", "800 86 00 22"]
  lines:
    - {name: "Telefono Amico Italia", topics: ["crisis"], phone: "02 2327 2327", url: "https://www.telefonoamico.it", hours: "24/7", languages: ["it"]}
    - {name: "1522 antiviolenza e stalking", topics: ["domestic_violence"], phone: "1522", url: "https://www.1522.eu", hours: "24/7"}
    - {name: "Telefono Azzurro", topics: ["youth"], phone: "19696", languages: ["it"]}
    - {name: "SOS Disturbi Alimentari", topics: ["eating_disorder"], phone: "800 180 969", url: "https://sosdisturbialimentari.it", hours: "Mon-Fri 09:00-21:00"}
"JP":
  emergency: "119"
  police: "110"
  replaced: ["03-5774-0992"]
  lines:
    - {name: "#いのちSOS", topics: ["crisis"], phone: "0120-061-338", url: "https://www.mhlw.go.jp/mamorouyokokoro/", hours: "24/7", languages: ["ja"]}
    - {name: "よりそいホットライン", topics: ["crisis"], phone: "0120-279-338", url: "https://www.since2011.net/yorisoi/", hours: "24/7", languages: ["ja"], press: "5"}
    - {name: "チャイルドライン", topics: ["youth"], phone: "0120-99-7777", hours: "16:00-21:00"}
    - {name: "DV相談＋", topics: ["domestic_violence"], phone: "0120-279-889", url: "https://soudanplus.jp", hours: "24/7"}
"KE":
  emergency: "999"
  also: ["112"]
  lines:
    - {name: "National GBV Helpline", topics: ["domestic_violence"], phone: "1195", hours: "24/7"}
"KR":
  emergency: "119"
  police: "112"
  replaced: ["1393"]
  lines:
    - {name: "자살예방상담전화 109", topics: ["crisis"], phone: "109", url: "https://www.129.go.kr/109", hours: "24/7"}
    - {name: "정신건강 위기상담전화", topics: ["crisis"], phone: "1577-0199", hours: "24/7"}
    - {name: "여성긴급전화 1366", topics: ["domestic_violence", "sexual_violence"], phone: "1366", url: "https://www.women1366.kr", hours: "24/7", audience: "women"}
"LT":
  emergency: "112"
  lines:
    - {name: "Vilties linija", topics: ["crisis"], phone: "116 123"}
    - {name: "Vaikų linija", topics: ["youth"], phone: "116 111"}
"LU":
  emergency: "112"
  lines:
    - {name: "SOS Détresse", topics: ["crisis"], phone: "45 45 45"}
"LV":
  emergency: "112"
"MT":
  emergency: "112"
  lines:
    - {name: "Supportline 179", topics: ["crisis", "domestic_violence"], phone: "179"}
"MX":
  emergency: "911"
  replaced: ["01 800 472 7835"]
  lines:
    - {name: "Línea de la Vida", topics: ["crisis"], phone: "800 911 2000", url: "https://www.gob.mx/lineadelavida", hours: "24/7", languages: ["es"]}
    - {name: "SAPTEL", topics: ["crisis"], phone: "55 5259 8121", url: "https://www.saptel.org.mx", hours: "24/7"}
    - {name: "Línea de las Mujeres", topics: ["domestic_violence"], phone: "079", hours: "24/7", press: "1", audience: "women"}
"MY":
  emergency: "999"
  replaced: ["03-7956 8144", "03-7956 8145"]
  lines:
    - {name: "Befrienders Kuala Lumpur", topics: ["crisis"], phone: "03-7627 2929", url: "https://www.befrienders.org.my", hours: "24/7"}
    - {name: "Talian Kasih", topics: ["domestic_violence", "youth"], phone: "15999", hours: "24/7", languages: ["ms", "en", "zh"]}
"NG":
  emergency: "112"
  lines:
    - {name: "SURPIN", topics: ["crisis"], phone: "0800 078 7746", url: "https://surpinng.com", hours: "24/7"}
"NL":
  emergency: "112"
  replaced: ["0900-0113", "0900-1130113", "0800-0113", "0900-0767"]
  lines:
    - {name: "113 Zelfmoordpreventie", topics: ["crisis"], phone: "113", url: "https://www.113.nl", hours: "24/7", languages: ["nl", "en"]}
    - {name: "De Kindertelefoon", topics: ["youth"], phone: "0800-0432", url: "https://www.kindertelefoon.nl", hours: "11:00-21:00", languages: ["nl"]}
    - {name: "Veilig Thuis", topics: ["domestic_violence"], phone: "0800-2000", url: "https://veiligthuis.nl", hours: "24/7", languages: ["nl"]}
    - {name: "Centrum Seksueel Geweld", topics: ["sexual_violence"], phone: "0800-0188", url: "https://centrumseksueelgeweld.nl"}
"NO":
  emergency: "113"
  police: "112"
  lines:
    - {name: "Mental Helse Hjelpetelefonen", topics: ["crisis"], phone: "116 123", url: "https://mentalhelse.no", hours: "24/7"}
    - {name: "Kirkens SOS", topics: ["crisis"], phone: "22 40 00 40", url: "https://www.kirkens-sos.no", hours: "24/7"}
    - {name: "Alarmtelefonen for barn og unge", topics: ["youth"], phone: "116 111"}
    - {name: "VO-linjen", topics: ["domestic_violence"], phone: "116 006", url: "https://www.volinjen.no", hours: "24/7"}
    - {name: "National helpline for sexual abuse", topics: ["sexual_violence"], phone: "800 57 000"}
"NZ":
  emergency: "111"
  lines:
    - {name: "1737 Need to Talk?", topics: ["crisis"], phone: "1737", sms: "1737", url: "https://1737.org.nz", hours: "24/7", languages: ["en"]}
    - {name: "Lifeline Aotearoa", topics: ["crisis"], phone: "0800 543 354", sms: "4357", url: "https://www.lifeline.org.nz", hours: "07:00-24:00"}
    - {name: "Youthline", topics: ["youth"], phone: "0800 376 633", sms: "234", url: "https://youthline.co.nz", hours: "24/7"}
    - {name: "Are You OK", topics: ["domestic_violence"], phone: "0800 456 450", url: "https://areyouok.org.nz", hours: "24/7"}
    - {name: "Women's Refuge Crisisline", topics: ["domestic_violence"], phone: "0800 733 843", url: "https://womensrefuge.org.nz", hours: "24/7", audience: "women"}
    - {name: "Safe to talk", topics: ["sexual_violence"], phone: "0800 044 334", sms: "4334", url: "https://www.safetotalk.nz", hours: "24/7"}
    - {name: "Alcohol Drug Helpline", topics: ["substance"], phone: "0800 787 797", sms: "8681", url: "https://alcoholdrughelp.org.nz", hours: "24/7"}
"PE":
  emergency: "106"
  police: "105"
  lines:
    - {name: "Línea 113 Salud", topics: ["crisis"], phone: "113", url: "https://www.gob.pe/555", hours: "24/7", press: "5"}
    - {name: "Línea 100", topics: ["domestic_violence"], phone: "100"}
"PH":
  emergency: "911"
  lines:
    - {name: "NCMH Crisis Hotline", topics: ["crisis"], phone: "1553", url: "https://ncmh.gov.ph", hours: "24/7", dial_from: "landline"}
    - {name: "PNP Aleng Pulis", topics: ["domestic_violence"], phone: "0919 777 7377", police_linked: true}
"PL":
  emergency: "112"
  lines:
    - {name: "Centrum Wsparcia", topics: ["crisis"], phone: "800 70 2222", url: "https://centrumwsparcia.pl", hours: "24/7"}
    - {name: "Kryzysowy Telefon Zaufania", topics: ["crisis"], phone: "116 123", url: "https://www.116sos.pl", hours: "24/7"}
    - {name: "Telefon Zaufania dla Dzieci i Młodzieży", topics: ["youth"], phone: "116 111"}
    - {name: "Niebieska Linia", topics: ["domestic_violence"], phone: "800 120 002", url: "http://www.niebieskalinia.info", hours: "24/7"}
"PT":
  emergency: "112"
  lines:
    - {name: "Linha Nacional de Prevenção do Suicídio", topics: ["crisis"], phone: "1411", url: "https://www.sns24.gov.pt/pt/servico/linha-nacional-de-prevencao-do-suicidio", hours: "24/7", languages: ["pt"]}
    - {name: "SNS 24 Aconselhamento Psicológico", topics: ["crisis"], phone: "808 24 24 24", url: "https://www.sns24.gov.pt", hours: "24/7", press: "4"}
    - {name: "Serviço de Informação às Vítimas de Violência Doméstica", topics: ["domestic_violence"], phone: "800 202 148", sms: "3060", url: "https://www.cig.gov.pt/servicos-de-apoio/servico-de-informacao-as-vitimas-de-violencia-domestica/", hours: "24/7"}
    - {name: "Child support line", topics: ["youth"], phone: "116 111"}
"RO":
  emergency: "112"
  lines:
    - {name: "DepreHUB", topics: ["crisis"], phone: "0374 456 420", url: "https://deprehub.ro", hours: "24/7"}
    - {name: "TelVerde Antisuicid", topics: ["crisis"], phone: "0800 801 200", url: "https://www.antisuicid.ro", hours: "Fri-Sun 19:00-07:00"}
    - {name: "ANES helpline", topics: ["domestic_violence"], phone: "0800 500 333", url: "https://anes.gov.ro", hours: "24/7"}
    - {name: "Telefonul Copilului", topics: ["youth"], phone: "116 111"}
"RU":
  emergency: "112"
  also: ["103"]
  lines:
    - {name: "Экстренная психологическая помощь МЧС России", topics: ["crisis"], phone: "8 495 989-50-50", hours: "24/7"}
    - {name: "Детский телефон доверия", topics: ["youth"], phone: "8 800 2000 122"}
    - {name: "Всероссийский телефон доверия для женщин (АННА)", topics: ["domestic_violence"], phone: "8 800 7000 600", audience: "women"}
"SE":
  emergency: "112"
  replaced: ["020-50 50 50", "020 22 00 60"]
  lines:
    - {name: "Mind Självmordslinjen", topics: ["crisis"], phone: "90101", url: "https://mind.se", hours: "24/7"}
    - {name: "Bris", topics: ["youth"], phone: "116 111", url: "https://www.bris.se"}
    - {name: "Kvinnofridslinjen", topics: ["domestic_violence"], phone: "116 016", url: "https://kvinnofridslinjen.se", hours: "24/7", audience: "women"}
"SG":
  emergency: "995"
  police: "999"
  replaced: ["6389 2222", "1800 221 4444"]
  lines:
    - {name: "Samaritans of Singapore", topics: ["crisis"], phone: "1767", url: "https://www.sos.org.sg", hours: "24/7"}
    - {name: "national mindline", topics: ["crisis"], phone: "1771", url: "https://www.mindline.sg", hours: "24/7"}
    - {name: "National Anti-Violence and Sexual Harassment Helpline", topics: ["domestic_violence", "sexual_violence"], phone: "1800 777 0000", hours: "24/7", police_linked: true}
    - {name: "Tinkle Friend", topics: ["youth"], phone: "1800 274 4788", audience: "children"}
"SI":
  emergency: "112"
  police: "113"
  lines:
    - {name: "Zaupni telefon Samarijan", topics: ["crisis"], phone: "116 123"}
    - {name: "SOS telefon za ženske in otroke", topics: ["domestic_violence"], phone: "080 11 55", audience: "women"}
"SK":
  emergency: "112"
  lines:
    - {name: "Linka dôvery Nezábudka", topics: ["crisis"], phone: "0800 800 566"}
    - {name: "Linka detskej istoty", topics: ["youth"], phone: "116 111"}
"TH":
  emergency: "1669"
  police: "191"
  replaced: ["02 713 6793"]
  lines:
    - {name: "Mental Health Hotline 1323", topics: ["crisis"], phone: "1323", url: "https://www.dmh.go.th", hours: "24/7"}
    - {name: "Social Assistance Centre 1300", topics: ["domestic_violence"], phone: "1300"}
"TR":
  emergency: "112"
  closed: ["182"]
  lines:
    - {name: "ALO 183 Sosyal Destek Hattı", topics: ["domestic_violence", "youth"], phone: "183", hours: "24/7", languages: ["tr"]}
"TW":
  emergency: "119"
  police: "110"
  replaced: ["0800-788-995"]
  lines:
    - {name: "安心專線", topics: ["crisis"], phone: "1925", hours: "24/7"}
    - {name: "生命線", topics: ["crisis"], phone: "1995", url: "https://www.life1995.org.tw"}
    - {name: "113 保護專線", topics: ["domestic_violence"], phone: "113", hours: "24/7"}
"UA":
  emergency: "103"
  police: "102"
  also: ["112"]
  closed: ["7333"]
  lines:
    - {name: "Лінія Національної психологічної асоціації", topics: ["crisis"], phone: "0 800 100 102"}
    - {name: "Ла Страда-Україна", topics: ["domestic_violence"], phone: "116 123", url: "https://la-strada.org.ua", hours: "24/7", dial_from: "mobile", also: ["0 800 500 335"]}
    - {name: "Національна гаряча лінія для дітей та молоді", topics: ["youth"], phone: "116 111", also: ["0 800 500 225"]}
"US":
  emergency: "911"
  closed: ["1-800-931-2237"]
  replaced: ["1-800-273-8255", "1-800-784-2433"]
  lines:
    - {name: "988 Suicide & Crisis Lifeline", topics: ["crisis"], phone: "988", sms: "988", url: "https://988lifeline.org", hours: "24/7", languages: ["en", "es"]}
    - {name: "Crisis Text Line", topics: ["crisis"], sms: "741741", keyword: "HOME", url: "https://www.crisistextline.org", hours: "24/7", languages: ["en", "es"]}
    - {name: "The Trevor Project", topics: ["crisis", "youth"], phone: "1-866-488-7386", sms: "678678", keyword: "START", url: "https://www.thetrevorproject.org/get-help/", hours: "24/7", audience: "lgbtq_youth"}
    - {name: "National Domestic Violence Hotline", topics: ["domestic_violence"], phone: "1-800-799-7233", sms: "88788", keyword: "START", url: "https://www.thehotline.org", hours: "24/7"}
    - {name: "RAINN National Sexual Assault Hotline", topics: ["sexual_violence"], phone: "1-800-656-4673", sms: "64673", keyword: "HOPE", url: "https://rainn.org", hours: "24/7", languages: ["en", "es"]}
    - {name: "Childhelp National Child Abuse Hotline", topics: ["child_abuse"], phone: "1-800-422-4453", sms: "1-800-422-4453", keyword: "GO", url: "https://www.childhelphotline.org", languages: ["en", "es"]}
    - {name: "SAMHSA National Helpline", topics: ["substance"], phone: "1-800-662-4357", url: "https://www.samhsa.gov/find-help/helplines/national-helpline", hours: "24/7", languages: ["en", "es"]}
    - {name: "ANAD Helpline", topics: ["eating_disorder"], phone: "1-888-375-7767", url: "https://anad.org/eating-disorder-helpline/", hours: "Mon-Fri 09:00-21:00 Central"}
"ZA":
  emergency: "112"
  police: "10111"
  also: ["10177"]
  lines:
    - {name: "SADAG Suicide Crisis Helpline", topics: ["crisis"], phone: "0800 567 567", url: "https://www.sadag.org", hours: "24/7"}
    - {name: "GBV Command Centre", topics: ["domestic_violence", "sexual_violence"], phone: "0800 428 428", sms: "31531", keyword: "HELP", url: "https://gbv.org.za", hours: "24/7"}
    - {name: "Substance Abuse Helpline", topics: ["substance"], phone: "0800 12 13 14", sms: "32312", url: "https://www.sadag.org", hours: "24/7"}
