#include "lib/html/vocabulary.hpp"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace weirline::stages {
namespace {

template <class Value>
using Table = std::unordered_map<std::string_view, Value>;

template <class Value>
Table<Value> table_of(char separator, std::initializer_list<std::pair<Value, std::string_view>> groups) {
    Table<Value> table;
    for (const auto& [value, entries] : groups) {
        for (std::size_t start = 0; start < entries.size();) {
            const std::size_t end = std::min(entries.find(separator, start), entries.size());
            table.emplace(entries.substr(start, end - start), value);
            start = end + 1;
        }
    }
    return table;
}

template <class Value>
Value look_up(const Table<Value>& table, std::string_view key) {
    const auto found = table.find(key);
    return found == table.end() ? Value::none : found->second;
}

}  // namespace

Meaning meaning_of_word(std::string_view word) {
    static const auto words = table_of<Meaning>(
        ' ',
        {{Meaning::state, "has with without no not is enable enabled allow"},
         {Meaning::post, "article post entry story blog news artikel beitrag"},
         {Meaning::body, "body content text txt inhalt"},
         {Meaning::lead,
          "lead intro standfirst excerpt summary abstract vorspann einleitung chapo chapeau "
          "entradilla perex introtext anreisser lede preface ingress sommario bajada manchet sapo zajawka"},
         {Meaning::teaser, "teaser"},
         {Meaning::note, "footnote footnotes admonition"},
         {Meaning::fold, "accordion"},
         {Meaning::recipe, "ingredient ingredients zutaten ingredienti ingredientes"},
         {Meaning::minor,
          "ad ads adv advert werbung anzeige sponsor sponsored banner promo cta widget widgets meta metadata "
          "postmeta postmetadata byline author authors autor auteur bio date datum timestamp posted "
          "published "
          "tags taglist tagcloud categories keywords schlagworte labels caption credit credits copyright "
          "bildunterschrift gallery galerie slideshow slider carousel print tools actions button btn buttons "
          "rating vote like likes follow search suche login signup register readmore prev previous next "
          "toc editsection headerlink permalink disclaimer tooltip dropdown skip feedback donate spenden "
          "paywall noprint nocontent kicker dachzeile publicidad publicite pubblicita reklama etiquetas "
          "submitted"},
         {Meaning::major,
          "nav navi navbar navbox menu menue subnav topnav mainnav pager paging masthead topbar toolbar "
          "aside "
          "rail seitenleiste foot colophon popup modal gdpr subscribe subscription popular trending teasers "
          "recirc recirculation similar crumbs blogroll sociable addthis addtoany shariff yarpp outbrain "
          "taboola verwandte partage partager compartir condividi teilen relacionados relacionadas correlati "
          "similaires powiazane stopka fusszeile rodape brotkrumen ariane reviews bewertungen"},
         {Meaning::certain,
          "respond disqus replies trackback trackbacks pingback pingbacks reacties yorumlar pinglun"},
         {Meaning::neutral, "commentary shareholder shareholders shared shareable commentable"}});
    // Compounds such as "commentlist" and "leftsidebar" begin or end with these.
    static const auto stems =
        table_of<Meaning>(' ', {{Meaning::minor, "advertis adsense authorbox authorinfo caption gallery"},
                                {Meaning::major,
                                 "sidebar footer navigation breadcrumb pagination newsletter share "
                                 "sharing social related recommend"},
                                {Meaning::certain, "comment komment koment comentari cookie consent"}});
    static const std::vector<std::pair<std::string_view, Meaning>> stem_list(stems.begin(), stems.end());

    if (const Meaning meaning = look_up(words, word); meaning != Meaning::none || word.size() < 5)
        return meaning;
    Meaning strongest = Meaning::none;
    for (const auto& [stem, meaning] : stem_list) {
        if ((word.front() == stem.front() && word.starts_with(stem)) ||
            (word.back() == stem.back() && word.ends_with(stem)))
            strongest = std::max(strongest, meaning);
    }
    return strongest;
}

Meaning meaning_of_name(std::string_view letters) {
    static const auto names = table_of<Meaning>(
        ' ', {{Meaning::entry, "hentry"},
              {Meaning::body,
               "articlebody articlecontent articletext entrycontent entrytext postbody postcontent "
               "storybody storycontent storytext econtent markdownbody prose entrymore entrybodymore "
               "articlebodymore"},
              {Meaning::unread,
               "sronly visuallyhidden screenreadertext screenreaderonly elementinvisible "
               "assistivetext headerlink"},
              {Meaning::minor,
               "postinfo entryinfo articleinfo entryutility catlinks taglinks taglist tagcloud "
               "categorylist noprint hidden hide morelink"},
              {Meaning::major,
               "siteheader siteinfo sitebranding mostread mostviewed readnext morestories moreposts "
               "morearticles morenews "
               "recentposts latestposts latestnews sidecolumn"}});
    return look_up(names, letters);
}

Label label_of(std::string_view words) {
    static const auto whole = table_of<Label>(
        ',',
        {{Label::aside,
          "advertisement,advertisements,advert,advertising,ad,sponsored,anzeige,werbung,publicité,publicidad,"
          "publicidade,pubblicità,reklama,Реклама,广告,広告,スポンサーリンク,share,tweet,teilen,print,"
          "drucken,"
          "partager,compartir,分享,loading,read more,weiterlesen,back to top,nach oben,"
          "anuncio,advertentie,annons,reklam,iklan,إعلان,광고,condividi,compartilhar,partilhar,"
          "delen,dela,udostępnij,sdílet,paylaş,Поделиться,シェア,シェアする,ツイート,공유하기,imprimer,"
          "imprimir,stampa,drukuj,打印,lire la suite,leer más,leia mais,leggi tutto,lees meer,"
          "czytaj więcej,Читать далее,続きを読む,阅读全文,zurück,zurück zur Übersicht,seite drucken,"
          "返回顶部,wird geladen,pin it"},
         {Label::reply,
          "reply,antworten,répondre,responder,rispondi,beantwoorden,odpowiedz,odpovědět,svara,svar,"
          "yanıtla,balas,Ответить,رد,回复,回覆,返信,답글"},
         {Label::closing,
          "reader comments,readers comments,user comments,your comments,view comments,show comments,all "
          "comments,"
          "recent comments,latest comments,top comments,facebook comments,alle kommentare,neueste kommentare,"
          "comments,comment,kommentare,kommentar,commentaires,comentarios,comentários,commenti,komentarze,"
          "reacties,Комментарии,评论,网友评论,发表评论,コメント,コメントを残す,댓글,responses,related,"
          "recommended,don t miss,newsletter,share this,teilen mit,like this,gefällt "
          "mir,相关文章,相关阅读,相关新闻,"
          "相关推荐,推荐阅读,热门文章,猜你喜欢,関連記事,人気記事,おすすめ記事,관련기사,"
          "kommentarer,kommentit,komentáře,hozzászólások,comentarii,yorumlar,komentar,Коментарі,Σχόλια,"
          "التعليقات,تعليقات,نظرات,תגובות,評論,留言,相關文章,相關新聞,延伸閱讀,延伸阅读,コメント一覧,"
          "関連する記事,こちらもおすすめ,관련 기사,관련 글,partager sur,À propos de l auteur,j aime,me gusta "
          "esto,mi piace,"
          "vind ik leuk"}});
    static const auto beginnings = table_of<Label>(
        ',',
        {{Label::aside,
          "posted in,posted by,posted on,filed under,tags,tagged,this entry was,share on,follow us,"
          "click to,click here,read more,read also,also read,read next,lesen sie auch,lire aussi,article "
          "continues,story continues,sign up for,subscribe to,schlagwörter,schlagworte,"
          "veröffentlicht am,veröffentlicht in,dieser beitrag wurde,dieser eintrag wurde,abgelegt unter,"
          "geschrieben von,folgen sie uns,foto,photo,image credit,image source,last "
          "updated,bildquelle,titelbild,kategorien,zuletzt aktualisiert,"
          "previous post,next post,previous article,next article,vorheriger beitrag,nächster beitrag,"
          "vorheriger artikel,nächster artikel,lesen sie mehr,auch lesen,beitragsbild,verschlagwortet mit,"
          "publié le,publié dans,publié par,posté le,mis à jour le,mots clés,Étiquettes,a lire aussi,"
          "À lire aussi,lire également,article précédent,article suivant,crédit photo,publicado en,"
          "publicado por,publicado el,publicado em,etiquetas,lee también,leer también,leia também,"
          "veja também,pubblicato in,pubblicato il,leggi anche,geplaatst in,geplaatst op,lees ook,"
          "opublikowano,tagi,czytaj także,czytaj też,zobacz także,zobacz też,przeczytaj także,läs också,"
          "læs også,les også,etiketler,baca juga,Читайте также,Метки,Теги,Опубликовано,Фото,اقرأ أيضا,"
          "اقرأ أيضاً,标签,標籤,责任编辑,責任編輯,责编,上一篇,下一篇,分享到,タグ,カテゴリー,投稿日,"
          "前の記事,次の記事"},
         {Label::closing,
          "related articles,related posts,related stories,related content,related news,related coverage,"
          "you may also like,you might also like,you might like,more from,more stories,most read,most "
          "popular,recommended for,"
          "responses to,comments on,kommentare zu,kommentar zu,keine kommentare,no comments,leave a "
          "reply,leave a comment,post a comment,add a comment,about the author,share this,"
          "Ähnliche beiträge,Ähnliche artikel,verwandte artikel,verwandte beiträge,weitere artikel,"
          "weitere beiträge,mehr zum thema,das könnte sie,das könnte dich,das könnte dir,auch interessant,"
          "schreibe einen kommentar,kommentar schreiben,kommentar verfassen,hinterlasse einen,"
          "Über den autor,Über die autorin,artikel teilen,beitrag teilen,articles similaires,"
          "sur le même,laisser un commentaire,artículos relacionados,te puede interesar,"
          "deja un comentario,articoli correlati,lascia un commento,"
          "similar posts,one response to,one thought on,one comment,"
          "ein gedanke zu,ein kommentar zu,kommentar hinterlassen,"
          "kommentar veröffentlichen,einen kommentar schreiben,das könnte ihnen,dir gefällt vielleicht,"
          "diesen artikel teilen,diesen beitrag teilen,articles liés,articles connexes,vous aimerez aussi,"
          "vous aimerez peut,vous pourriez aussi,partager cet article,"
          "entradas relacionadas,noticias relacionadas,también te puede,deja una respuesta,"
          "comparte esto,sobre el autor,posts relacionados,artigos relacionados,notícias relacionadas,"
          "deixe um comentário,deixe uma resposta,sobre o autor,potrebbe interessarti,"
          "ti potrebbe interessare,gerelateerde berichten,gerelateerde artikelen,geef een reactie,"
          "dit delen,podobne wpisy,podobne artykuły,powiązane artykuły,dodaj komentarz,podziel się,"
          "relaterade inlägg,lämna ett svar,skriv en kommentar,související články,benzer yazılar,"
          "bir yanıt yazın,artikel terkait,Похожие записи,Похожие статьи,Добавить комментарий,"
          "Оставить комментарий,مقالات ذات صلة,مواضيع ذات صلة,اترك تعليقاً"}});

    // Without a number before them, these are ordinary headings.
    static const auto counted = table_of<Label>(
        ',', {{Label::closing,
               "thoughts on,thought on,replies to,response to,gedanken zu,antworten auf,antworten "
               "zu,réflexions sur,"
               "commentaires sur,réponses à,respuestas a,comentarios en,risposte a,gedachten over"}});

    // "12 comments" says the same as "comments".
    const bool has_count = !words.empty() && words[0] >= '0' && words[0] <= '9';
    words.remove_prefix(std::min(words.find_first_not_of("0123456789 "), words.size()));
    words = words.substr(0, words.find_last_not_of("0123456789 ") + 1);
    Label label = look_up(whole, words);
    for (std::size_t count = 0, end = 0; label == Label::none && count < 4 && end < words.size(); ++count) {
        end = std::min(words.find(' ', end + 1), words.size());
        label = look_up(beginnings, words.substr(0, end));
        if (has_count && label == Label::none) label = look_up(counted, words.substr(0, end));
    }
    return label;
}

bool is_appeal(std::string_view words) {
    const auto has_any = [&](std::initializer_list<std::string_view> parts) {
        return std::ranges::any_of(
            parts, [&](std::string_view part) { return words.find(part) != std::string_view::npos; });
    };
    return has_any({"newsletter",
                    "subscribe",
                    "abonnier",
                    "abonnez",
                    "suscríb",
                    "sign up for",
                    "follow us",
                    "follow him",
                    "follow her",
                    "follow me",
                    "share it",
                    "share this",
                    "affiliate link",
                    "copyright 19",
                    "copyright 20",
                    "all rights reserved",
                    "alle rechte vorbehalten",
                    "tous droits réservés",
                    "derechos reservados",
                    "direitos reservados",
                    "diritti riservati",
                    "prawa zastrzeżone",
                    "права защищены",
                    "版权所有",
                    "無断転載",
                    "무단 전재",
                    "الحقوق محفوظة"}) ||
           (has_any({"follow ", "folge", "folgt ", "suivez", "síguenos", "like us"}) &&
            has_any({"twitter", "facebook", "instagram", "youtube", "telegram"}));
}

}  // namespace weirline::stages
